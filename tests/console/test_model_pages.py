"""Labelling, and changing models, in real Chromium."""

import numpy as np
from playwright.sync_api import expect

from fabinspect.inspectors.frames.simulator.dies import random_pair
from fabinspect.protocol.codec import to_msgpack
from tests.console import test_pages
from tests.console.chromium import console
from tests.console.test_pages import MARKUP, confirm
from tests.system.rig import fabinspect
from tests.toy import toy_bundle

browser = test_pages.browser


def act(page, button, verb=None, **fields):
    page.get_by_role("main").get_by_role("button", name=button).first.click()
    confirm(page, verb or button, name="night shift", **fields)


def test_an_engineer_labels_sees_the_shadow_disagree_promotes_and_rolls_back(
    browser, new_agent, bystander, toy, tmp_path
):
    agent = new_agent({"t": toy, "sem": "die-to-die"}).start()
    fabinspect("model", "shadow", agent.config, "t", toy_bundle(tmp_path / "strict", limit=50))
    bystander.ask("t", {"id": MARKUP, "value": 60})
    pair, _ = random_pair(np.random.default_rng(0), defects=2)
    bystander.send(
        "sem",
        to_msgpack({"id": "die", "image": pair.image, "reference": pair.reference}),
        "measurement/msgpack",
    )
    bystander.wait("result", id="die")

    with console(browser, agent) as page:
        page.goto("/#/models")
        page.get_by_role("link", name="t", exact=True).click()
        disagreement = page.get_by_role("row").filter(has_text="Shadow: over the limit")
        disagreement.get_by_role("link", name=MARKUP).click()
        act(page, "Add a label", "Save", Total="61")
        expect(page.get_by_role("button", name="Edit")).to_be_visible()
        assert agent.http.get("/api/results/1/label").json()["label"]["numbers"] == {"total_counts": 61}

        page.go_back()
        act(page, "Promote")
        assert bystander.ask("t", {"id": "new", "value": 60})["verdict"] == "fail"
        act(page, "Roll back")
        assert bystander.ask("t", {"id": "old", "value": 60})["verdict"] == "pass"
        expect(page.get_by_role("row").filter(has_text="rollback")).to_contain_text("night shift")

        page.goto("/#/result?key=2")
        act(page, "Not real")
        expect(page.get_by_text("Labelled defects: 1")).to_be_visible()
        act(page, "Add a missed one", "Add", **{"X (px)": "5", "Y (px)": "6"})
        expect(page.get_by_text("Labelled defects: 2")).to_be_visible()
        assert agent.http.get("/api/results/2/label").json()["label"]["marks"][1] == {"x_px": 5, "y_px": 6}

    too_high = {"who": "test", "label": {"numbers": {"total_counts": 5000}}}
    assert "outside 0 to 1000" in agent.http.post("/api/results/1/label", json=too_high).json()["error"]
