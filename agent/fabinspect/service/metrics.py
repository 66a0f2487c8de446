"""The agent's Prometheus metrics. Labels are bounded: never a lot, a wafer or an id."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector

from fabinspect.inspection import Verdict

LATENCY_BUCKETS_S = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Latency:
    """A histogram with one writer. It takes no locks, which would cost more than some stages do."""

    def __init__(self) -> None:
        self.counts = [0] * (len(LATENCY_BUCKETS_S) + 1)
        self.sum_s = 0.0

    def observe(self, seconds: float) -> None:
        self.counts[bisect_left(LATENCY_BUCKETS_S, seconds)] += 1
        self.sum_s += seconds


class Latencies(Collector):
    def __init__(self) -> None:
        self._series: dict[tuple[str, str], Latency] = {}

    def of(self, tool: str, stage: str) -> Latency:
        return self._series.setdefault((tool, stage), Latency())

    def collect(self) -> Iterator[HistogramMetricFamily]:
        family = HistogramMetricFamily(
            "fabinspect_latency_seconds",
            "Time in each stage: queue, decode, inspect, commit, and total from arrival to acknowledgement",
            labels=["tool", "stage"],
        )
        bounds = [*(str(float(bound)) for bound in LATENCY_BUCKETS_S), "+Inf"]
        for labels, latency in list(self._series.items()):
            family.add_metric(
                labels, list(zip(bounds, accumulate(latency.counts), strict=True)), latency.sum_s
            )
        yield family


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.measurements = self.counter("measurements", "Results stored", "tool", "verdict")
        self.repeats = self.counter("repeats", "Messages that had been stored before", "tool")
        self.unreadable = self.counter("unreadable_messages", "Messages with no id to answer", "tool")
        self.latency = Latencies()
        self.registry.register(self.latency)
        self.queue_depth = self.gauge("queue_depth", "Messages received and not yet acknowledged", "tool")
        self.open_scans = self.gauge("open_scans", "Measurements begun and not finished", "tool")
        self.connected = self.gauge("connected", "1 while the lane is subscribed", "tool")
        self.tool_online = self.gauge("tool_online", "0 once the tool has been silent too long", "tool")
        self.model = self.gauge("model_info", "The model in service", "tool", "model", "sha256", "provider")
        self.store_writable = self.gauge("store_writable", "0 while commits fail, as on a full disk")
        self.store_bytes = self.gauge("store_bytes", "Size of the journal and of raw inputs", "part")
        self.disk_free = self.gauge("disk_free_bytes", "Room left on the disk of the state folder")

    def counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"fabinspect_{name}", meaning, labels, registry=self.registry)

    def gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"fabinspect_{name}", meaning, labels, registry=self.registry)


class ToolMetrics:
    """One tool's series, made at the start so that a rate sees the first event too."""

    def __init__(self, metrics: Metrics, tool: str) -> None:
        self.measurements = {verdict: metrics.measurements.labels(tool, verdict.value) for verdict in Verdict}
        self.repeats = metrics.repeats.labels(tool)
        self.unreadable = metrics.unreadable.labels(tool)
        self.queue, self.decode, self.inspect, self.commit, self.total = (
            metrics.latency.of(tool, stage) for stage in ("queue", "decode", "inspect", "commit", "total")
        )
