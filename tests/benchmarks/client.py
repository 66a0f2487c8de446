"""The tool's side: its share of a round trip, and `watch` in folders of many files."""

import asyncio
import itertools
import queue
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import paho.mqtt.client as paho
import psutil

from fabinspect.client import Broker, Courier, Spool
from fabinspect.client.upload import data_of
from fabinspect.client.watch.folder import Folder
from fabinspect.inspectors.film import files
from fabinspect.inspectors.film.reading import Spectrum
from fabinspect.protocol.codec import encode
from fabinspect.protocol.topics import Topic
from tests.benchmarks.line import running_agent
from tests.benchmarks.measure import Row, seconds
from tests.benchmarks.throughput import spectrum_fields
from tests.system.rig import FABINSPECT, PATIENCE_S, ROOT

TOOL = "se-01"


def bare_round_trip(broker, spectrum):
    """A plain paho client that checks nothing, resends nothing and does not parse the result."""
    client, heard, ids = paho.Client(paho.CallbackAPIVersion.VERSION2), [], itertools.count()
    client.on_message = lambda *_: heard.append(True)
    client.connect("127.0.0.1", broker.port)
    client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client.subscribe(Topic.RESULT.of(TOOL), 1)
    data = data_of(spectrum)

    def ask():
        heard.clear()
        client.publish(Topic.MEASUREMENT_MSGPACK.of(TOOL), encode({"id": str(next(ids)), **data}), 1)
        while not heard:
            client.loop()

    try:
        return seconds(ask)
    finally:
        client.disconnect()


def round_trips(broker, spectrum, file, folder):
    bare = "floor: plain paho", bare_round_trip(broker, spectrum)
    with asyncio.Runner() as runner:
        client, run = runner.run(broker.client(TOOL).__aenter__()), runner.get_loop().run_until_complete
        yield Row("`ToolClient.measure`", seconds(lambda: run(client.measure(spectrum))), *bare)
        played = seconds(lambda: run(client.play(files.play(file, None, {}), in_thread=False)))
        yield Row("From its file, as `send` does", played)
        run(client.__aexit__())
    results = queue.SimpleQueue()
    with Spool(folder) as spool, Courier(spool, Broker(url=broker.url), TOOL, on_result=results.put):
        yield Row("Through a spool", seconds(lambda: (spool.put(spectrum), results.get(timeout=PATIENCE_S))))


def watched(agent, file, inbox, count):
    options = ["--settle", "0", "--only", "*.csv", "--spool", f"{inbox}-{count}"]
    command = [*FABINSPECT, "watch", agent.config, TOOL, inbox, *options]
    content, names = file.read_bytes(), (inbox / f"{count}-{number}.csv" for number in itertools.count())
    with psutil.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as watch:

        def drop():
            next(names).write_bytes(content)
            assert watch.stdout.readline().startswith(b"pass")

        try:
            start = time.perf_counter()
            drop()
            yield Row(f"`watch` among {count:,} files: starting", time.perf_counter() - start)
            memory_mb = watch.memory_info().rss / 1e6
            yield Row(f"`watch` among {count:,} files: to a result", seconds(drop), memory_mb=memory_mb)
        finally:
            watch.terminate()
    for sent in inbox.glob("*.csv"):
        sent.unlink()


def rows():
    spectrum = Spectrum(**spectrum_fields("oxide-on-si", 991))
    with tempfile.TemporaryDirectory() as scratch, running_agent({TOOL: "oxide-on-si"}) as (broker, agent):
        folder = Path(scratch)
        file = folder / files.save([spectrum], folder / "spectrum")["file"]
        yield from round_trips(broker, spectrum, file, folder / "spool")
        (inbox := folder / "inbox").mkdir()
        for made, count in itertools.pairwise([0, 0, 10_000, 100_000]):
            for number in range(made, count):
                (inbox / f"{number}.log").touch()
            yield from watched(agent, file, inbox, count)
            if count:
                known = Folder(inbox)
                list(map(known.look, known.sweep()))
                yield Row(f"A sweep of {count:,} files", seconds(known.sweep))
