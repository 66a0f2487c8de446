"""CPU time a spectrum under a backlog: the agent, which stores each one, beside FastStream."""

import signal
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import numpy as np
import psutil

from fabinspect.inspectors.film.light.optics import Grid
from fabinspect.inspectors.film.light.stack import Stack
from fabinspect.inspectors.film.simulator import Fab
from fabinspect.offline import Model
from fabinspect.protocol.codec import Codec, encode
from fabinspect.protocol.topics import Topic
from tests.benchmarks.linear import linear_bundle
from tests.benchmarks.measure import Row
from tests.system.rig import ROOT, Agent, Bystander, Mosquitto, eventually

BACKLOG = 900  # FastStream's client stalls once a broker hands it 1,000 at a time
ROUNDS = 7
TOPICS = {Codec.JSON: Topic.MEASUREMENT, Codec.MSGPACK: Topic.MEASUREMENT_MSGPACK}


def spectrum_fields(model, wavelengths=991):
    """A noisy spectrum of the model's design, as psi and delta with the digits that an instrument gives."""
    loaded, rng = Model(model), np.random.default_rng(0)
    settings = loaded.inspector.settings
    wavelength_nm = np.linspace(*settings.wavelength_nm, wavelengths).round(3)
    fab = Fab(Stack.of(settings, loaded.bundle.arrays), Grid.of(settings, wavelength_nm), rng)
    wafer = fab.wafer(rng)
    n, c, s = fab.measure(wafer, fab.site(wafer, rng), rng).ncs()
    psi_deg, delta_deg = np.degrees([np.arctan2(np.hypot(c, s), n) / 2, np.arctan2(s, c)]).round(4)
    return {"angle_deg": 65.0, "wavelength_nm": wavelength_nm, "psi_deg": psi_deg, "delta_deg": delta_deg}


def cpu_seconds_each(pid, bystander, tool, fields, encoding):
    """The consumer is frozen while the backlog builds, so that it meets all of it at once."""
    consumer = psutil.Process(pid)
    bystander.messages.clear()
    consumer.send_signal(signal.SIGSTOP)
    for number in range(BACKLOG):
        sample = {"id": uuid.uuid4().hex, "lot": f"{number // 425}", "wafer": f"{number // 17 % 25}"}
        sent = bystander.client.publish(TOPICS[encoding].of(tool), encode(sample | fields, encoding), qos=1)
    sent.wait_for_publish()
    before = sum(consumer.cpu_times()[:2])
    consumer.send_signal(signal.SIGCONT)
    eventually(lambda: len(bystander.messages) >= BACKLOG)
    return (sum(consumer.cpu_times()[:2]) - before) / BACKLOG


def beside_faststream(folder, model, title):
    broker = Mosquitto(folder)
    agent = Agent(folder / "agent", broker.url, {"ours": model})
    command = [sys.executable, "-m", "tests.benchmarks.faststream_peer", broker.url, "peer", model]
    bystander, fields = Bystander(broker.port), spectrum_fields("oxide-on-si")
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as peer:
        try:
            agent.start()
            peer.stdout.readline()
            for encoding in Codec:
                consumers = {"ours": agent.process.pid, "peer": peer.pid}
                rounds = [
                    [
                        cpu_seconds_each(pid, bystander, tool, fields, encoding)
                        for tool, pid in consumers.items()
                    ]
                    for _ in range(ROUNDS)
                ]
                ours_s, peer_s = np.median(rounds, axis=0)
                memory_mb = psutil.Process(agent.process.pid).memory_info().rss / 1e6
                case = f"CPU a spectrum under backlog, {title}, {encoding}"
                yield Row(case, ours_s, "FastStream", peer_s, memory_mb)
        finally:
            peer.kill()
            agent.kill()
            bystander.close()
            broker.stop()


def rows():
    with tempfile.TemporaryDirectory() as folder:
        yield from beside_faststream(Path(folder), linear_bundle(Path(folder, "linear")), "linear model")
    with tempfile.TemporaryDirectory() as folder:
        yield from beside_faststream(Path(folder), "oxide-on-si", "one-layer fit")
