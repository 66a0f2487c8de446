"""The console in real Chromium, on a real agent."""

import contextlib
import http.server
import json
import re
import threading

import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

from fabinspect.bundle import Bundle, locate
from fabinspect.inspectors import kind_named
from fabinspect.protocol.codec import Codec, encode
from fabinspect.protocol.topics import Topic
from tests.console.chromium import CHROMIUM, chromium, console
from tests.console.films import MODEL, film
from tests.quality import nist
from tests.service.supervision.line import Line, scan
from tests.system.rig import Bystander, eventually

MARKUP = '<img src=x onerror="document.title=1">&#/?'


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("needs Chromium")
    with chromium() as browser:
        yield browser


def confirm(page, verb, **fields):
    dialog = page.get_by_role("dialog")
    for label, text in fields.items():
        dialog.get_by_label(label).fill(text)
    dialog.get_by_role("button", name=verb).click()
    expect(dialog).to_have_count(0)


def test_a_bad_film_alarms_is_acknowledged_shows_its_evidence_and_its_lot_is_released(
    browser, new_agent, bystander
):
    agent = new_agent({"se-01": MODEL}).start()
    with console(browser, agent) as page:
        page.goto("/")
        expect(page.get_by_text("Nothing needs attention.")).to_be_visible()

        bystander.send("se-01", {"id": MARKUP, "lot": MARKUP, "wafer": "07", **film(120)})
        row = page.get_by_role("row").filter(has_text="outside its limits")
        expect(row).to_contain_text(MARKUP)
        row.get_by_role("button", name="Acknowledge").click()
        confirm(page, "Acknowledge", name="night shift")
        expect(row).to_have_count(0)

        page.get_by_role("link", name="Alarms", exact=True).click()
        row.get_by_role("link", name="outside its limits").click()
        expect(page.get_by_role("row").filter(has_text="night shift")).to_contain_text("acknowledged")
        page.get_by_role("link", name="Open the evidence").click()
        expect(page.get_by_role("heading", name="Measurement on se-01")).to_be_visible()
        expect(page.get_by_role("img", name="Spectrum")).not_to_have_js_property("naturalWidth", 0)

        page.get_by_role("searchbox").fill("<IMG")
        page.get_by_role("searchbox").press("Enter")
        expect(page.get_by_role("heading", name="Lots that match")).to_be_visible()
        page.get_by_role("link", name=MARKUP).first.click()
        expect(page.get_by_role("heading", level=1)).to_have_text(f"Lot {MARKUP}")
        page.get_by_role("button", name="Release").click()
        confirm(page, "Release", Reason="reworked")
        expect(page.get_by_role("row").filter(has_text="reworked")).to_contain_text("night shift")
        expect(page.locator("main img")).to_have_count(0)

    assert bystander.wait("alarm", event="acknowledged")["who"] == "night shift"
    assert bystander.wait("hold", state="released")["lot"] == MARKUP
    eventually(lambda: bystander.heard("holds")[-1]["holds"] == [])
    assert not any("matplotlib" in mapped.path for mapped in psutil.Process(agent.process.pid).memory_maps())
    assert agent.stop() == 0
    assert "Traceback" not in agent.log


def test_a_goniometers_route_grows_as_it_moves(browser, new_agent, broker):
    agent = new_agent({"g": "zno-nanograss"}).start()
    arm = kind_named("ars").demo.simulate(
        Bundle(locate("zno-nanograss")), np.random.default_rng(0), faulty=False
    )
    with console(browser, agent) as page, contextlib.closing(Bystander(broker.port)) as tool:
        page.goto("/")
        expect(page.get_by_role("status")).to_contain_text("live")
        command, points = None, 0
        for part in range(3):
            reading = arm.send(command)
            tool.send(
                "g", encode({"id": "s", "part": part, **reading.model_dump(exclude_unset=True)}, Codec.JSON)
            )
            command = tool.wait("command", step=part + 1)
            points += len(reading.intensity)
            expect(page.get_by_role("group", name=f"hemisphere: {points} points")).to_be_visible()
        expect(page.locator(".tool")).to_contain_text("measuring")
    assert points > 2


def test_empty_offline_and_disconnected_states_say_so(browser, new_agent, bystander, toy):
    agent = new_agent({"t": {"model": toy, "silent_seconds": 1}}).start()
    says = {
        "lots?search=none": "No lot matches “none”.",
        "lot?lot=none": "nothing is known of the lot 'none'",
        "results?verdict=fail": "No results match.",
        "result?key=9": "there is no result with the key 9",
        "alarms?state=shelved": "No shelved alarms.",
        "charts": "A chart begins when",
        "audit": "sent nothing for 1 s",
        "line": "○ offline",
    }
    with console(browser, agent) as page:
        for route, text in says.items():
            page.goto(f"/#/{route}")
            expect(page.locator("main")).to_contain_text(text)

        assert agent.stop() == 0
        expect(page.get_by_role("alert")).to_contain_text("The agent does not answer")
        expect(page.locator("main")).to_contain_text("No results yet.")
        agent.start()
        bystander.send("t", {"id": "a", "value": 42})

        expect(page.get_by_role("alert")).to_be_hidden()
        expect(page.locator(".reading")).to_contain_text("42")
    assert "Traceback" not in agent.log


def test_taams_wafers_are_mapped_and_the_zeros_of_wafer_34_are_left_out(browser, new_agent, bystander, data):
    # The file gives no units. Scaled, its films lie near the model's 100 nm and its sites on a 300 mm wafer.
    unit_nm, unit_mm = 1 / 70, 140
    agent = new_agent({"se-01": MODEL}).start()
    sites = np.array(nist.rows(data, "TAAM.DAT"), float)
    dark = film(100) | {key: [0] * 61 for key in film(100).keys() - {"wavelength_nm", "angle_deg"}}
    for number, (thickness, x, y, wafer) in enumerate(sites, 1):
        place = {"lot": "T", "wafer": f"{wafer:.0f}", "site": {"x_mm": x * unit_mm, "y_mm": y * unit_mm}}
        message = {"id": number, **place, **(film(thickness * unit_nm) if thickness else dark)}
        bystander.client.publish(Topic.MEASUREMENT.of("se-01"), json.dumps(message), qos=1)
        if number % (5 * 116) == 0:  # within what the broker queues, and the last of all
            eventually(lambda sent=number: agent.http.get(f"/api/results/{sent}").is_success)

    [lot] = agent.http.get("/api/lot", params={"lot": "T"}).json()["visits"]

    whole, first = (part["measures"]["thickness_nm"] for part in (lot, lot["wafers"][0]))
    assert (lot["wafer_count"], whole["n"]) == (45, 45 * 116 - 115)
    assert whole["mean"] / unit_nm == pytest.approx(6875.66, abs=0.05)
    assert [first[name] / unit_nm for name in ("mean", "sd", "range")] == pytest.approx(
        [6839.44, 116.07, 448.1], abs=0.05
    )
    assert [
        (alarm["wafer"], alarm["count"])
        for alarm in agent.http.get("/api/alarms").json()["alarms"]
        if alarm["verdict"] == "invalid"
    ] == [("34", 115)]
    with console(browser, agent) as page:
        for wafer, coloured in [("1", 116), ("34", 1)]:
            page.goto(f"/#/wafer?tool=se-01&lot=T&wafer={wafer}")
            expect(page.get_by_role("heading", level=1)).to_contain_text(f"Wafer {wafer} ")
            expect(page.locator(".cell")).to_have_count(116)
            expect(page.locator('.cell:not([fill="transparent"])')).to_have_count(coloured)
        expect(page.get_by_text("Failed readings are left out.")).to_be_visible()


def test_defects_are_drawn_where_they_lie_and_charts_show_their_state(browser, new_agent):
    agent = new_agent({"t": {"model": MODEL, "charts.baseline_lots": 5}})
    line = Line(agent.config.parent, "charts.baseline_lots = 5", name="seeding.toml")
    line.add(scan([(0, 0)], tool="u", lot="D", wafer="1", origin={"x_mm": -100, "y_mm": 0}))
    key = line.add(scan([(0, 30_000)], tool="u", lot="D", wafer="1", origin={"x_mm": 0, "y_mm": 45}))
    for lot, value in enumerate([100, 101, 99, 100.5, 99.5, 109.5]):
        line.measure(value=value, lot=str(lot))
    line.tick(3600)
    with console(browser, agent.start()) as page:
        page.goto("/#/wafer?tool=u&lot=D&wafer=1")
        expect(page.locator(".legend")).to_contain_text("Particle: 2")
        disc = page.locator(".disc").bounding_box()
        page.mouse.click(disc["x"] + disc["width"] / 2, disc["y"] + disc["height"] / 4)  # 75 mm up
        expect(page).to_have_url(re.compile(rf"result\?key={key}$"))

        page.goto("/#/charts")
        expect(page.locator(".card", has_text="t: Thickness")).to_contain_text("drifting")
        page.get_by_role("button", name="New baseline").click()
        confirm(page, "New baseline", name="owner", Reason="a new target")
        expect(page.locator(".card", has_text="t: Thickness")).to_contain_text(
            "collecting a baseline: 0 of 5"
        )
        expect(page.locator(".limit")).to_have_count(0)


def test_a_browser_logs_in_and_another_sites_page_cannot_use_its_session(
    browser, new_agent, bystander, toy, monkeypatch
):
    monkeypatch.setenv("TOKEN", "sésame")
    agent = new_agent({"t": toy}, http='token = { env = "TOKEN" }').start()
    bystander.ask("t", {"id": "a", "lot": "A", "value": 500})
    # A form whose plain text happens to be JSON, from another port: the same site, as far as cookies go.
    forgery = f"""<form method=post enctype=text/plain action="{agent.http.base_url}/api/holds/release">
        <input name='{{"lot": "A", "who": "x", "why": "' value='"}}'><button>Go</button></form>"""

    class OtherSite(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(f"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n{forgery}".encode())

    with (
        console(browser, agent) as page,
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), OtherSite) as other,
    ):
        page.goto("/#/lots")
        for token, answer in [("wrong", "not this agent's token"), ("sésame", "On hold")]:
            page.get_by_label("Token").fill(token)
            page.get_by_role("button", name="Log in").click()
            expect(page.get_by_text(answer)).to_be_visible()

        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}")
        page.get_by_role("button").click()
        expect(page.get_by_text("a page of another site")).to_be_visible()
        other.shutdown()

        page.goto("/#/lots")
        expect(page.get_by_role("button", name="Release")).to_be_visible()
        page.get_by_role("button", name="Log out").click()
        expect(page.get_by_label("Token")).to_be_visible()
