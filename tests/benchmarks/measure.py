"""What every benchmark reports, and how it times."""

import statistics
import time
from typing import NamedTuple


class Row(NamedTuple):
    case: str  # what was timed and on what input
    ours_s: float
    peer: str | None = None  # the peer or stated baseline, timed in the same run
    peer_s: float | None = None
    memory_mb: float | None = None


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
