"""Every kind through every interface, on a usual input and one ten times its size; and start-up."""

import asyncio
import shutil
import statistics
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import numpy as np
import psutil
import tifffile

from fabinspect.inspectors.ars.simulator import scatter
from fabinspect.inspectors.ars.simulator.nanograss import Nanograss
from fabinspect.inspectors.film.reading import Spectrum
from fabinspect.inspectors.frames.simulator.dies import random_pair
from fabinspect.inspectors.layout.geometry.strokes import write
from fabinspect.inspectors.layout.reading import Submission
from fabinspect.inspectors.layout.simulator import grating
from fabinspect.offline import Model
from fabinspect.parallel import workers
from fabinspect.protocol.codec import Codec
from tests.benchmarks.line import running_agent
from tests.benchmarks.measure import BIN, Row, command, grown, seconds
from tests.benchmarks.throughput import spectrum_fields
from tests.inspectors.frames.scans import simulate


def inputs(folder):
    """The model, what the input is, and its files."""

    def saved(model, readings):
        return folder / Model(model).kind.files.save(readings, folder / uuid.uuid4().hex)["file"]

    rng = np.random.default_rng(2027)
    for rows in (991, 9910):
        spectrum = Spectrum(**spectrum_fields("oxide-on-si", rows))
        yield "oxide-on-si", f"{rows} wavelengths", [saved("oxide-on-si", [spectrum])]
    nand = Model("nand-200")
    stacks = [saved("nand-200", nand.kind.demo.simulate(nand.bundle, rng, faulty=False)) for _ in range(10)]
    yield "nand-200", "1 spectrum", stacks[:1]
    yield "nand-200", "10 spectra", stacks
    images = [folder / f"scatter-{number}.tif" for number in range(10)]
    for image, level in zip(images, [0, 10, 20, 40, 60] * 2, strict=True):
        tifffile.imwrite(image, scatter.simulate(Nanograss(), level, rng).astype(np.float32))
    yield "zno-nanograss", "1 steered scan", images[:1]
    yield "zno-nanograss", "10 steered scans", images
    for frames in (8, 80):
        scan = simulate(height_px=192, width_px=512, frames=frames)
        yield "bridge-scan", f"{frames} frames of 512x192", [saved("bridge-scan", scan)]
    for side_px in (640, 2024):
        yield "die-to-die", f"{side_px}x{side_px}", [saved("die-to-die", [random_pair(rng, side_px, 2)[0]])]
    for size_um in (3, 9.5):
        layout = Submission(layout=write(grating(rng, 4, size_nm=int(size_um * 1000))[0], "TOP"))
        yield "nil-risk", f"{size_um**2:.0f} um2", [saved("nil-risk", [layout])]


def options_of(files):
    reference = files[0].with_suffix(".reference.tif")
    return {"reference": str(reference)} if reference.exists() else {}


def flags_of(files):
    return [f"--{name}={value}" for name, value in options_of(files).items()]


async def over_mqtt(broker, name, model, files, encoding):
    times = []
    async with broker.client(name, encoding=encoding) as client:
        while len(times) < 2 or sum(times[1:]) < 0.5:
            start = time.perf_counter()
            for file in files:
                await client.play(model.kind.play(file, model.bundle, options_of(files)), in_thread=False)
            times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def watched(agent, name, files, folder):
    """From the files' arrival to their results, with no settling time."""
    inbox = Path(tempfile.mkdtemp(dir=folder))
    options = ["--settle", "0", "--spool", f"{inbox}-spool", *flags_of(files)]
    watch = [BIN / "fabinspect", "watch", agent.config, name, inbox, *options]
    with subprocess.Popen(watch, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as watcher:

        def drop():
            for file in files:
                shutil.copy(file, inbox / f"{uuid.uuid4().hex}{file.suffix}")
            for _ in files:
                assert watcher.stdout.readline().startswith((b"pass", b"fail", b"review"))

        try:
            return seconds(drop, budget_s=0.3)
        finally:
            watcher.terminate()


def through_each(broker, agent, name, files, folder):
    model, options = Model(name), options_of(files)
    with workers():
        yield Row("Python", seconds(lambda: [model.inspect(file, options) for file in files], budget_s=0.3))
    inspect_s, memory_mb = command("fabinspect", "inspect", name, *files, *flags_of(files))
    yield Row("`inspect`, start-up included", inspect_s, memory_mb=memory_mb)
    for encoding in Codec:
        yield Row(f"MQTT, {encoding}", asyncio.run(over_mqtt(broker, name, model, files, encoding)))
    yield Row("`watch`", watched(agent, name, files, folder))


def rows():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield Row("`fabinspect --help`", min(command("fabinspect", "--help")[0] for _ in range(3)))
        cases = list(inputs(folder))
        with running_agent({name: name for name, _, _ in cases}) as (broker, agent):
            memory_mb = psutil.Process(agent.process.pid).memory_info().rss / 1e6
            agent.stop()
            yield Row(
                "`run` until ready, six models",
                seconds(agent.start, budget_s=0.01, warm=False),
                memory_mb=memory_mb,
            )
            usual = {}
            for name, size, files in cases:
                for row in through_each(broker, agent, name, files, folder):
                    first = usual.setdefault((name, row.case), row)
                    named = row._replace(case=f"`{name}`, {size}: {row.case}")
                    yield named if first is row else grown(named, first)
