import json
import os

import pytest

from fabinspect.cli import calling
from fabinspect.errors import InputError
from fabinspect.service.config import Config
from tests.system.rig import fabinspect

TOOL = '\n[tools.se-01]\nmodel = "oxide-on-si"\n'


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('[broker]\nuri = "mqtt://h"' + TOOL, r"broker.uri: unknown key \(did you mean url\?\)"),
        ('[broker]\nurl = "http://h"' + TOOL, "broker.url: it must look like mqtt://"),
        ('[broker]\nurl = "mqtt://h:x"' + TOOL, "broker.url: .*[Pp]ort"),
        ("[http]\nport = 99999" + TOOL, "http.port: .*65535, not 99999"),
        ('[tools."a/b"]\nmodel = "x"', "tools.a/b: .*pattern"),
        (TOOL + "colour = 1", r"tools.se-01.colour: unknown key \(the keys here are model, "),
        ('[tools.se-01]\nmodel = "oxide"', "tools.se-01.model: .*oxide-on-si"),
        ("", "tools: this key is required"),
        ("[broker", "is not TOML.*line|is not TOML.*end"),
    ],
)
def test_a_wrong_configuration_names_the_file_the_key_and_what_would_be_right(tmp_path, text, problem):
    (tmp_path / "agent.toml").write_text(text)
    with pytest.raises(InputError, match=f"agent.toml.*({problem})"):
        Config.read(tmp_path / "agent.toml").model_folder("se-01")


def test_inspect_gives_a_line_a_file_in_order_and_the_worst_exit_code(toy, tmp_path):
    good, bad, gone = tmp_path / "good", tmp_path / "<b>bad", tmp_path / "gone"
    good.write_text("1 2")
    bad.write_text("500")
    for files, code in [([good], 0), ([bad, good], 1), ([good, gone, bad], 2)]:
        run = fabinspect("inspect", toy, *files, "--json", "--report", tmp_path / "report")
        assert run.returncode == code
        assert [json.loads(line)["id"] for line in run.stdout.splitlines()] == list(map(str, files))
    assert "&lt;b&gt;bad" in (tmp_path / "report/index.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["run", "absent.toml"], "absent.toml: No such file"),
        (["inspect", "oxide", "x"], "oxide-on-si"),
        (["inspect", "oxide-on-si", "x", "--layer", "1/0"], "--layer does not apply"),
    ],
)
def test_a_wrong_call_ends_with_2_and_no_traceback(arguments, problem):
    run = fabinspect(*arguments)
    assert (run.returncode, run.stdout, len(run.stderr.splitlines())) == (2, "", 1)
    assert problem in run.stderr


def test_a_user_with_no_login_name_is_asked_for_one(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(os, "getuid", lambda: 54_321)

    with pytest.raises(InputError, match="--who"):
        calling.signed(None, "")
