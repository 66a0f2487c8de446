"""An hour of every kind, on a journal that already holds a million results, with retention at work."""

import threading

import numpy as np
import psutil

from tests.benchmarks.console import fill
from tests.benchmarks.line import OTHERS, run_line, running_agent
from tests.benchmarks.measure import Row
from tests.service.supervision.line import Line

WINDOWS, WINDOW_S = 6, 600
TOOLS = {"se-1": "oxide-on-si", "se-2": "oxide-on-si", "nand": "nand-200"} | OTHERS
PAUSES_S = {"oxide-on-si": 0.25, "nand-200": 10, "zno-nanograss": 20, "bridge-scan": 15, "nil-risk": 60}


def with_history(agent):
    line = Line(agent.config.parent, name="filling.toml")
    fill(line)
    line.db.close()


def rows():
    latencies_s = []

    def record(result, latency_s):
        if result.model.name == "oxide-on-si":
            latencies_s.append(latency_s)

    with running_agent(TOOLS, "[retention]\nraw_gb = 0.2", with_history) as (broker, agent):
        process = psutil.Process(agent.process.pid)
        tools = threading.Thread(target=run_line, args=(broker, TOOLS, PAUSES_S, WINDOWS * WINDOW_S, record))
        tools.start()
        for window in range(1, WINDOWS + 1):
            cpu_before_s = sum(process.cpu_times()[:2])
            tools.join(WINDOW_S)
            cpu_s = sum(process.cpu_times()[:2]) - cpu_before_s
            case = (
                f"median of {len(latencies_s)} films up to minute {window * WINDOW_S // 60}; "
                f"{process.num_fds()} file handles, {cpu_s:.0f} s of CPU"
            )
            yield Row(case, np.median(latencies_s), memory_mb=process.memory_info().rss / 1e6)
            latencies_s.clear()
        tools.join()
