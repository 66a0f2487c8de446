"""The shipped Mosquitto files, run for real."""

import json
import stat

import pytest

from fabinspect.client import Broker, NoAnswerError, ToolClient
from fabinspect.errors import InputError
from fabinspect.inspectors.film.reading import Spectrum
from tests.deploy.site import Site, run
from tests.system.havoc import query
from tests.system.rig import PATIENCE_S, eventually, fabinspect

TOPICS = "fabinspect/v1/tools"
SPECTRUM = {"wavelength_nm": [400, 401], "reflectance": [0.3, 0.3]}


def publish(client, topic, message, **options):
    client.publish(f"{TOPICS}/{topic}", json.dumps(message), qos=1, **options).wait_for_publish(PATIENCE_S)


def results(client):
    return [
        json.loads(message.payload)["id"] for message in client.heard if message.topic.endswith("/result")
    ]


def test_a_tool_speaks_and_hears_only_for_itself(site):
    site.start_broker()
    site.agent.start()
    for login, topic in [
        ("se-02", "se-01/measurement"),
        ("mes", "se-01/measurement"),
        ("se-01", "se-01/result"),
        ("se-01", "se-01/command"),
    ]:
        forger = site.log_in(login)
        publish(forger, topic, {"id": "forged", **SPECTRUM}, retain=True)
        forger.disconnect()
    first, mes = site.log_in("se-01"), site.log_in("mes")
    second = site.log_in("se-02", client_id="fabinspect-se-01")  # the agent's, which must not throw it off

    publish(first, "se-01/measurement", {"id": "own", **SPECTRUM})
    eventually(lambda: results(first) and results(mes))

    assert results(first) == results(mes) == ["own"]
    assert query(site.agent.state_dir, "SELECT id FROM results") == [("own",)]
    assert not second.heard
    assert not any(b"forged" in message.payload for message in first.heard)
    assert not any("measurement" in message.topic for message in mes.heard)
    assert "lost the broker" not in site.agent.log


def test_a_backlog_beyond_the_default_limit_outlasts_a_restart_of_the_broker(site):
    broker = site.start_broker()
    site.agent.start().stop()
    tool = site.log_in("se-01")
    for number in range(1100):
        sent = tool.publish(f"{TOPICS}/se-01/measurement", json.dumps({"id": str(number)} | SPECTRUM), qos=1)
    sent.wait_for_publish(PATIENCE_S)
    tool.disconnect()
    broker.terminate()
    broker.wait()
    site.start_broker()
    publish(site.log_in("se-01"), "se-01/measurement", {"id": "after", **SPECTRUM})
    site.agent.start()

    eventually(lambda: site.agent.metric("fabinspect_measurements_total") == 1101)


async def test_the_client_is_told_why_it_is_refused(site, tmp_path):
    site.start_broker()
    site.agent.start()
    stranger = Site(tmp_path / "stranger")
    login = {
        "url": f"mqtts://localhost:{site.tools_port}",
        "ca_file": site.secrets / "ca.crt",
        "username": "se-01",
        "password": {"file": site.secrets / "tools/se-01"},
    }

    async def measure(patience_s=PATIENCE_S, **changes):
        async with ToolClient(Broker(**login | changes), "se-01", patience_s=patience_s) as client:
            rows = 100_000  # several pieces, each of many TLS records
            return await client.measure(
                Spectrum(wavelength_nm=range(400, 400 + rows), reflectance=[0.3] * rows)
            )

    assert (await measure()).tool == "se-01"
    for cause, changes in [
        ("refused the login", {"password": {"file": stranger.secrets / "tools/se-01"}}),
        ("refused the login", {"username": None, "password": None}),
        ("refused the login", {"url": f"mqtts://localhost:{site.agents_port}"}),
        ("cannot be trusted", {"ca_file": stranger.secrets / "ca.crt"}),
        ("cannot be trusted", {"ca_file": None}),
    ]:
        with pytest.raises(InputError, match=cause):
            await measure(**changes)
    with pytest.raises(NoAnswerError, match="may publish for it"):
        await measure(2, username="se-02", password={"file": site.secrets / "tools/se-02"})
    with pytest.raises(NoAnswerError, match="TLS"):
        await measure(1, url=f"mqtt://127.0.0.1:{site.tools_port}", ca_file=None)


def test_client_certificates_can_take_the_place_of_passwords(site, tmp_path):
    stranger = Site(tmp_path / "stranger")
    for folder in (site.secrets, stranger.secrets):
        request = "req -x509 -nodes -newkey rsa:2048 -keyout agent.key -out agent.crt -subj /CN=agent"
        run("openssl", *request.split(), "-CA", "ca.crt", "-CAkey", "ca.key", cwd=folder)
    demand = f"cafile {site.secrets}/ca.crt\nrequire_certificate true\nuse_identity_as_username true"
    site.edit("mosquitto/mosquitto.conf", {f"password_file {site.secrets}/agents.passwd": demand})
    site.start_broker()
    password = 'username = "agent"\npassword = { file = "secrets/agents/agent" }'
    site.edit(
        "agent.toml",
        {password: 'cert_file = "../stranger/secrets/agent.crt"\nkey_file = "../stranger/secrets/agent.key"'},
    )

    site.agent.start(wait=False)
    eventually(lambda: "client certificate" in site.agent.log, 20)
    assert not site.agent.is_ready()
    site.agent.kill()
    site.edit("agent.toml", {"../stranger/": ""})
    assert site.agent.start().is_ready()


def test_commands_name_a_wrong_password_and_no_secret_is_ever_printed(site, tmp_path):
    site.start_broker()
    site.edit("agent.toml", {'format = "json"': 'level = "debug"'})
    secrets = [site.secret(name) for name in ("agents/agent", "tools/se-01", "http-token")]
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").write_text("wavelength_nm,reflectance\n400,0.3\n401,0.3\n")
    tool = [site.folder / "tool.toml", "se-01"]

    site.agent.start()
    sent = fabinspect("send", *tool, tmp_path / "in/a.csv", "--json")
    assert json.loads(sent.stdout)["tool"] == "se-01"
    assert site.agent.http.get("/metrics", headers={"Authorization": "Bearer wrong-guess"}).status_code == 401
    printed = site.agent.http.get("/metrics").text + sent.stderr
    site.agent.stop()
    for name in ("agents/agent", "tools/se-01"):
        (site.secrets / name).write_text("wrong-guess")
    for command in (["run", site.agent.config], ["watch", *tool, tmp_path / "in"]):
        refused = fabinspect(*command)
        assert refused.returncode == 2
        assert "refused the login" in refused.stderr
        printed += refused.stderr
    site.edit("agent.toml", {'{ file = "secrets/agents/agent" }': f'"{secrets[0]}"'})
    inline = fabinspect("run", site.agent.config)
    assert "say where the secret is kept" in inline.stderr

    journal = (site.agent.state_dir / "journal.sqlite").read_bytes().decode("latin-1")
    everything = printed + inline.stderr + site.agent.log + journal
    assert not [secret for secret in [*secrets, "wrong-guess"] if secret in everything]


def test_making_secrets_again_mends_a_mistaken_host_but_not_the_fabs_own_certificate(site):
    def hosts_after(host):
        run(site.folder / "make-secrets.sh", host, "se-01")
        return run("openssl", "x509", "-noout", "-ext", "subjectAltName", "-in", site.secrets / "broker.crt")

    authority = site.secret("ca.crt")

    assert "IP Address:192.0.2.7" in hosts_after("192.0.2.7")
    assert "DNS:right.example" in hosts_after("right.example")
    assert site.secret("ca.crt") == authority
    (site.secrets / "ca.key").unlink()
    assert "DNS:right.example" in hosts_after("other.example")


def test_making_secrets_again_adds_a_tool_and_keeps_the_rest(site):
    before = [site.secret(name) for name in ("ca.key", "broker.crt", "tools/se-01", "http-token")]

    run(site.folder / "make-secrets.sh", "broker.example", "se-03")
    site.start_broker()

    assert [site.secret(name) for name in ("ca.key", "broker.crt", "tools/se-01", "http-token")] == before
    assert site.log_in("se-03").is_connected()
    assert site.log_in("se-01").is_connected()
    assert stat.S_IMODE(site.secrets.stat().st_mode) == 0o700
    assert site.secret("tools/se-03") not in site.secret("tools.passwd")
