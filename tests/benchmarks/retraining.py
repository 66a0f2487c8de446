"""What a shadow costs the live model, and how long labels and qualification take."""

import statistics
import tempfile
import time
import uuid
from pathlib import Path

from fabinspect.cli.running import run_async
from fabinspect_training.labels import read_labels
from fabinspect_training.qualification.report import write_report
from fabinspect_training.qualification.trial import run_trial
from tests.benchmarks.measure import Row, seconds
from tests.labelling.desk import Desk
from tests.system.rig import Agent, Mosquitto, fabinspect
from tests.training.retraining.nitride import Nitride

TRIPS = 500


async def round_trips_s(broker, spectrum):
    times = []
    async with broker.client("t") as client:
        for _ in range(TRIPS):
            started = time.perf_counter()
            await client.measure(spectrum, id=uuid.uuid4().hex)
            times.append(time.perf_counter() - started)
    return times


def beside_a_shadow(process):
    [(spectrum, _)], model = process.wafers(1, seed=0), process.handbook.bundle.folder
    broker = Mosquitto(process.folder)
    agent = Agent(process.folder / "agent", broker.url, {"t": model})
    times = {"no shadow": [], "a shadow": []}
    try:
        agent.start()
        for _ in range(3):
            for case, (action, *bundle) in zip(times, [["unshadow"], ["shadow", model]], strict=True):
                fabinspect("model", action, agent.config, "t", *bundle, check=True)
                times[case] += run_async(round_trips_s(broker, spectrum))
    finally:
        agent.kill()
        broker.stop()
    for case, trips_s in times.items():
        yield Row(f"A film's round trip with {case}, median", statistics.median(trips_s))
        yield Row(f"A film's round trip with {case}, p99", statistics.quantiles(trips_s, n=100)[-1])


def offline(process, count):
    (folder := process.folder / str(count)).mkdir()
    desk, table = Desk(folder, process.handbook.bundle.folder), ["id,layer_1_nm"]
    for number, (spectrum, tem_nm) in enumerate(process.wafers(count, seed=1)):
        desk.measure(str(number), spectrum)
        table.append(f"{number},{tem_nm}")

    def label_and_export():
        desk.label("\n".join(table))
        desk.export()

    def qualify():
        write_report(folder, run_trial(desk.model, read_labels(folder / "export/labels.csv")))

    yield Row(
        f"Import and export the labels of {count} films", seconds(label_and_export, budget_s=1e-9, warm=False)
    )
    yield Row(f"Qualify on {count} films", seconds(qualify, budget_s=1e-9, warm=False))


def rows():
    with tempfile.TemporaryDirectory() as folder:
        process = Nitride(Path(folder))
        yield from beside_a_shadow(process)
        for count in (100, 1000):
            yield from offline(process, count)
