"""The console's pages in Chromium, on a million results and a wafer of 12,000 defects; and the exports."""

import contextlib
import itertools
import shutil
import statistics
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from klarf_reader.klarf import Klarf

from fabinspect.exports.files import write_csv, write_klarf
from fabinspect.store.search import Filter
from tests.benchmarks.measure import Row, seconds
from tests.console.chromium import chromium, console
from tests.console.films import MODEL, film
from tests.service.supervision.line import Line, result, scan
from tests.system.rig import Agent, Bystander, Mosquitto

LOTS, WAFERS, SITES = 4000, 25, 10
DEFECTS, SCANS = 12_000, 120
PAGES = {
    "line": "The line",
    "alarms": "Alarms",
    "lots": "Lots",
    "lots?search=L7": "A search for a lot",
    "lot?lot=L7": "A lot",
    "wafer?tool=t&lot=L7&wafer=1": "A film's map",
    "wafer?tool=u&lot=D&wafer=1": f"A map of {DEFECTS:,} defects",
    "charts": "Charts",
    "results?verdict=review": "Results, none of which match",
    "results?tool=t&verdict=fail": "Failed results",
    "result?key=500000": "A result",
}
# From the change of address until the new page has been painted.
VISIT = """route => new Promise((done) => {
    const start = performance.now();
    new MutationObserver((_, watch) => {
        watch.disconnect();
        requestAnimationFrame(() => setTimeout(() => done((performance.now() - start) / 1000)));
    }).observe(document.querySelector("main"), { childList: true });
    location.hash = `#/${route}`;
})"""
WATCH_FOR = """text => void (window.seenAt = new Promise((done) => {
    const main = document.querySelector("main");
    const look = () => main.textContent.includes(text) && requestAnimationFrame(() => done(Date.now()));
    new MutationObserver(look).observe(main, { childList: true, subtree: true, characterData: true });
}))"""


def fill(line):
    """One lot is stored as usual and copied in SQL. Each has an alarm, a hold and a charted point."""
    rng, db = np.random.default_rng(0), line.db
    db.execute("BEGIN")
    for wafer, site in itertools.product(range(WAFERS), range(SITES)):
        place = {"x_mm": 120 * np.cos(site), "y_mm": 120 * np.sin(site)}
        findings = {"thickness_nm": [100.0], "sigma_nm": [0.1], "outlier_layers": []}
        line.measure(value=rng.normal(100), lot="L0", wafer=str(wafer), site=place, findings=findings)
    for lot in (f"L{number}" for number in range(1, LOTS)):
        line.measure("fail", value=rng.normal(111), lot=lot, wafer="0")
        db.execute(
            "INSERT INTO results SELECT NULL, tool, :lot || id, kind, :lot, wafer, verdict, model_sha256, "
            "measured_at, scored_at, misfit, doubt, "
            """CAST(replace(CAST(body AS TEXT), '"L0"', '"' || :lot || '"') AS BLOB) """
            "FROM results WHERE lot = 'L0'",
            {"lot": lot},
        )
        for table in ("verdicts", "tallies"):
            rest = ", ".join(
                column["name"] for column in db.execute(f"PRAGMA table_info({table})").fetchall()[1:]
            )
            db.execute(
                f"INSERT OR IGNORE INTO {table} SELECT (SELECT max(key) FROM visits), {rest} "
                f"FROM {table} WHERE visit = 1"
            )
        line.tick()
    for x_mm, y_mm in rng.uniform(-100, 80, (SCANS, 2)):
        defects = rng.uniform(0, 20_000, (DEFECTS // SCANS, 2)).round(3).tolist()
        line.add(
            scan(defects, verdict="fail", tool="u", lot="D", wafer="1", origin={"x_mm": x_mm, "y_mm": y_mm})
        )
    db.execute("DELETE FROM outbox")
    db.execute("COMMIT")
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def exports(line, folder):
    def to_csv(**wanted):
        return list(write_csv(line.db, Filter(**wanted), folder / "out.csv"))

    def to_klarf():
        return list(write_klarf(line.db, Filter(lot="D"), folder / "out.klarf", line.config.layout))

    yield Row(f"CSV of one lot, {WAFERS * SITES} rows", seconds(lambda: to_csv(lot="L7")))
    yield Row(
        f"CSV of one wafer in each lot, {LOTS * SITES:,} rows", seconds(lambda: to_csv(wafer="3"), warm=False)
    )
    reading = "klarf-reader, only reading it"
    yield Row(
        f"KLARF of {DEFECTS:,} defects",
        seconds(to_klarf),
        reading,
        seconds(lambda: Klarf.load_from_file(folder / "out.klarf")),
    )
    passing = result(value=100, lot="L7", wafer="1")
    line.db.execute("BEGIN")
    yield Row(
        "Rolling up one result",
        seconds(lambda: line.supervisor.on_results(line.db, {1: passing}), budget_s=0.2),
    )
    line.db.execute("ROLLBACK")


def round_trips(bystander, ids, go_on):
    """The median time from a film's message to its result."""
    spectrum, times, answered = film(100), [], threading.Event()
    bystander.client.on_message = lambda _client, _data, message: (
        message.topic.endswith("/result") and answered.set()
    )
    while go_on(len(times)):
        answered.clear()
        start = time.perf_counter()
        bystander.send("t", {"id": next(ids), "lot": "live", "wafer": "1", **spectrum})
        assert answered.wait(60)
        times.append(time.perf_counter() - start)
        time.sleep(0.05)
    return statistics.median(times)


def pages(page, bystander):
    page.goto("/#/audit")
    page.get_by_role("heading", name="Audit trail").wait_for()
    ids, busy = (f"live-{number}" for number in itertools.count()), []
    alone_s = round_trips(bystander, ids, lambda done: done < 40)
    browsed = threading.Event()
    tool = threading.Thread(
        target=lambda: busy.append(round_trips(bystander, ids, lambda _: not browsed.is_set()))
    )
    tool.start()
    try:
        visits = [[page.evaluate(VISIT, route) for route in PAGES] for _ in range(3)]
    finally:
        browsed.set()
        tool.join()
    for name, times in zip(PAGES.values(), zip(*visits, strict=True), strict=True):
        yield Row(f"Page: {name}", statistics.median(times))
    yield Row("A film's round trip while those pages load", busy[0], "with the console idle", alone_s)
    page.evaluate(VISIT, "line")
    delays = []
    for lot in ("bad-1", "bad-2", "bad-3"):
        page.evaluate(WATCH_FOR, lot)
        message, start = {"id": lot, "lot": lot, **film(120)}, time.time()
        bystander.send("t", message)
        delays.append(page.evaluate("window.seenAt") / 1000 - start)
    yield Row("From a bad film's message to its alarm on screen", statistics.median(delays))


def rows():
    with contextlib.ExitStack() as stack:
        folder = Path(tempfile.mkdtemp())
        stack.callback(shutil.rmtree, folder)
        broker = Mosquitto(folder)
        stack.callback(broker.stop)
        line = Line(folder, name="filling.toml")
        fill(line)
        yield from exports(line, folder)
        agent = Agent(folder, broker.url, {"t": MODEL, "u": MODEL})
        stack.callback(agent.kill)
        bystander = stack.enter_context(contextlib.closing(Bystander(broker.port)))
        yield from pages(
            stack.enter_context(console(stack.enter_context(chromium()), agent.start())), bystander
        )
