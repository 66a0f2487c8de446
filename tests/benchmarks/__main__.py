"""Runs the named benchmarks, or all the quick ones, and prints a Markdown table for each."""

import os
import sys
from importlib import import_module

# One core for us and for every peer.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

QUICK = (
    "film",
    "ars",
    "frames",
    "layout",
    "interfaces",
    "client",
    "builds",
    "throughput",
    "line",
    "console",
    "retraining",
    "readers",
)


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= size or unit == "us":
            return f"{float(f'{seconds / size:.3g}'):g} {unit}"
    return None


def ratio(times):
    return f"{times:,.1f}x" if times >= 1 else f"{times:.2g}x"


def main():
    for name in sys.argv[1:] or QUICK:
        print(
            f"\n### {name}\n\n| Case | Time | Memory | Peer | Its time | Ratio |\n|---|--:|--:|---|--:|--:|"
        )
        for row in import_module(f"tests.benchmarks.{name}").rows():
            memory = f"{row.memory_mb:.0f} MB" if row.memory_mb else ""
            peer = (
                [row.peer, duration(row.peer_s), ratio(row.peer_s / row.ours_s)] if row.peer_s else [""] * 3
            )
            print("|", " | ".join([row.case, duration(row.ours_s), memory, *peer]), "|", flush=True)


if __name__ == "__main__":
    main()
