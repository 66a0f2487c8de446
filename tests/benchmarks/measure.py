"""What every benchmark reports, and how it times."""

import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil

BIN = Path(sys.executable).parent


class Row(NamedTuple):
    case: str  # what was timed and on what input
    ours_s: float
    peer: str | None = None  # the peer or stated baseline, timed in the same run
    peer_s: float | None = None
    memory_mb: float | None = None


def grown(large, small):
    """A job ten times the size, against ten small ones. A ratio under 1 means that it grew too fast."""
    return large._replace(peer="ten of the small", peer_s=10 * small.ours_s)


def command(*arguments):
    """Its wall time and peak memory."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen([BIN / arguments[0], *arguments[1:]], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.005)
    assert process.returncode in (0, 1), arguments
    return time.perf_counter() - start, peak / 1e6


def seconds(work, *, budget_s=1.0, warm=True):
    """The median wall time of `work()`, repeated for about `budget_s`."""
    if warm:
        work()
    times = []
    while sum(times) < budget_s and len(times) < 10_000:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
