import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from fabinspect.console import login
from fabinspect.console.guard import MAX_BODY_BYTES, Guard
from tests.system.rig import fabinspect

TOKEN = "right"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def guarded(token=None, **options):
    app = Guard(PlainTextResponse("secret"), token)
    return TestClient(app, "http://127.0.0.1:8080", follow_redirects=False, **options)


@pytest.mark.parametrize(
    "path", ["/", "/metrics", "/api/alarms", "/api/events", "/static/app.js", "/healthz/x"]
)
def test_a_token_guards_all_but_the_probes(path):
    client = guarded(TOKEN)

    for headers in [
        {},
        {"Authorization": "Bearer wrong"},
        {"Authorization": TOKEN},
        {"Cookie": "fabinspect-8080=9.x"},
    ]:
        refused = client.get(path, headers=headers)
        assert (refused.status_code, refused.text == "secret") == (401, False)
    assert client.get(path, headers=BEARER | {"Host": "agent.example"}).text == "secret"
    assert [client.get(probe).status_code for probe in ("/healthz", "/readyz")] == [200, 200]


def test_a_session_outlasts_a_restart_but_not_its_time_or_a_new_token(monkeypatch):
    answer = guarded(TOKEN).post("/", data={"token": TOKEN})
    cookie = {"Cookie": answer.headers["set-cookie"].partition(";")[0]}

    assert ("HttpOnly" in answer.headers["set-cookie"], TOKEN in cookie["Cookie"]) == (True, False)
    assert guarded(TOKEN).get("/metrics", headers=cookie).status_code == 200
    assert guarded("new").get("/metrics", headers=cookie).status_code == 401
    monkeypatch.setattr(login, "SESSION_S", -1)
    expired = login.Login(TOKEN).new_session()
    assert not login.Login(TOKEN).is_session(expired)


def test_guessing_locks_out_that_address_for_a_while(monkeypatch):
    client = guarded(TOKEN)
    guesses = [
        client.post("/", data={"token": f"guess {n}"}).status_code for n in range(login.MAX_FAILURES + 1)
    ]

    assert guesses == [401] * login.MAX_FAILURES + [429]
    assert client.get("/metrics", headers=BEARER).status_code == 429
    neighbour = TestClient(client.app, client=("127.0.0.2", 1))
    assert neighbour.get("/metrics", headers=BEARER).status_code == 200
    monkeypatch.setattr(login, "WINDOW_S", -1)
    assert client.get("/metrics", headers=BEARER).status_code == 200


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8080", 200),
        ("127.0.0.1", 200),
        ("[::1]:8080", 200),
        ("rebound.example:8080", 403),
        ("127.0.0.1.rebound.example", 403),
        ("", 403),
    ],
)
def test_with_no_token_only_loopback_names_are_answered(host, status):
    assert guarded().get("/api/alarms", headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Origin": "http://127.0.0.1:8080"}, 200),
        ({"Origin": "https://behind-a-proxy.example", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:9090"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_other_sites_change_nothing(headers, status):
    assert guarded().post("/api/holds/release", headers=headers).status_code == status


def test_bodies_are_bounded_and_every_answer_has_the_policy():
    client = guarded(TOKEN)

    answers = [client.post("/", content=body) for body in (b"x" * (MAX_BODY_BYTES + 1), iter([b"x"]))]

    assert [answer.status_code for answer in answers] == [413, 411]
    for answer in [*answers, client.get("/"), client.get("/", headers=BEARER)]:
        assert answer.headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")


def test_commands_carry_the_token_and_say_when_it_is_wrong_or_nobody_answers(new_agent, toy, monkeypatch):
    monkeypatch.setenv("TOKEN", TOKEN)
    agent = new_agent({"t": toy}, http='token = { env = "TOKEN" }')
    unanswered = fabinspect("holds", "list", agent.config)
    agent.start()

    right = fabinspect("holds", "list", agent.config)
    monkeypatch.setenv("TOKEN", "wrong")
    wrong = fabinspect("holds", "list", agent.config)

    assert (unanswered.returncode, "no agent answers at" in unanswered.stderr) == (2, True)
    assert (right.returncode, right.stderr) == (0, "No holds match.\n")
    assert (wrong.returncode, wrong.stderr) == (2, "error: that is not this agent's token\n")
    assert agent.http.get("/metrics").status_code == 401
    assert TOKEN not in agent.log
