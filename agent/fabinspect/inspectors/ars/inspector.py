"""The inspection of a scan, whether the agent steers it or the tool leads it."""

import numpy as np

from fabinspect.bundle import Bundle
from fabinspect.inspection import Inspection, Signal, Step
from fabinspect.inspectors.ars.reading import ScatterReading
from fabinspect.inspectors.ars.scan.belief import Belief, Classifier
from fabinspect.inspectors.ars.scan.record import Record
from fabinspect.inspectors.ars.settings import Settings
from fabinspect.inspectors.ars.tool.faults import arm_fault
from fabinspect.inspectors.ars.verdict import cut_short, is_settled, judge

POINTS_IN_HAND = 1  # left to the arm at each report, so that it moves while the next command travels


class ScatterInspector:
    def __init__(self, classifier: Classifier, settings: Settings) -> None:
        self._classifier, self._settings = classifier, settings

    def inspect(self) -> Inspection[ScatterReading]:
        first = yield Step()
        record = Record(self._classifier, self._settings)
        if isinstance(first, Signal):
            return cut_short(record, "the tool sent no points")
        return (yield from self._steer(record) if first.asks_for_commands else self._follow(record, first))

    def _steer(self, record: Record) -> Inspection[ScatterReading]:
        scan = self._settings.scan
        motion = "sweep" if self._settings.motion.reads_while_moving else "step"
        commanded_deg = np.empty((0, 2))
        while (done := record.count) < scan.max_points:
            batch_deg = record.belief.plan(commanded_deg)[: scan.max_points - len(commanded_deg)]
            commanded_deg = np.concatenate([commanded_deg, batch_deg])
            due_deg = commanded_deg[done:]
            in_hand = POINTS_IN_HAND if len(commanded_deg) < scan.max_points else 0
            wanted = max(1, len(due_deg) - in_hand)
            command = {"positions_deg": batch_deg.tolist(), "motion": motion, "report_points": wanted}
            reading = yield Step(command=command, progress=done / scan.max_points, findings=record.progress())
            if isinstance(reading, Signal):
                return cut_short(record, f"the arm stopped answering after {done} points")
            if fault := arm_fault(reading, due_deg, wanted, scan.position_tolerance_deg):
                return cut_short(record, fault)
            before = record.belief
            record.add(reading)
            if self._may_stop(record, before):
                break
        return judge(record, self._settings)

    def _may_stop(self, record: Record, before: Belief) -> bool:
        """The quick belief proposes it, and a refit confirms it."""
        if not is_settled(record.belief, before, self._settings):
            return False
        record.refit()
        return is_settled(record.belief, before, self._settings)

    def _follow(self, record: Record, reading: ScatterReading | Signal) -> Inspection[ScatterReading]:
        while not isinstance(reading, Signal):
            record.add(reading)
            reading = yield Step(findings=record.progress())
        if reading is Signal.STOP:
            return cut_short(record, f"the tool stopped after {record.count} points")
        return judge(record, self._settings)


def load(bundle: Bundle) -> ScatterInspector:
    settings = bundle.settings(Settings)
    # Each method has slow imports of its own.
    if settings.method == "paper":
        from fabinspect.inspectors.ars.paper import FixedMaskClassifier

        return ScatterInspector(FixedMaskClassifier(bundle, settings), settings)
    from fabinspect.inspectors.ars.adaptive.classifier import AdaptiveClassifier

    return ScatterInspector(AdaptiveClassifier(bundle, settings), settings)
