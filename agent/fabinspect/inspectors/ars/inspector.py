"""The inspection of a scan, whether the agent steers it or the tool leads it."""

import numpy as np

from fabinspect.bundle import Bundle
from fabinspect.inspection import Inspection, Signal, Step
from fabinspect.inspectors.ars.reading import ScatterReading
from fabinspect.inspectors.ars.scan.belief import Classifier
from fabinspect.inspectors.ars.scan.record import Record
from fabinspect.inspectors.ars.settings import Settings
from fabinspect.inspectors.ars.tool.faults import arm_fault

POINTS_IN_HAND = 1  # left to the arm at each report, so that it moves while the next command travels


class ScatterInspector:
    def __init__(self, classifier: Classifier, settings: Settings) -> None:
        self._classifier, self._settings = classifier, settings

    def inspect(self) -> Inspection[ScatterReading]:
        first = yield Step()
        record = Record(self._classifier, self._settings)
        if isinstance(first, Signal):
            return record.cut_short("the tool sent no points")
        return (yield from self._steer(record) if first.asks_for_commands else self._follow(record, first))

    def _steer(self, record: Record) -> Inspection[ScatterReading]:
        scan = self._settings.scan
        motion = "sweep" if self._settings.motion.reads_while_moving else "step"
        commanded_deg = np.empty((0, 2))
        while (done := len(record.intensity)) < scan.max_points and not record.is_settled:
            batch_deg = record.belief.plan(commanded_deg)[: scan.max_points - len(commanded_deg)]
            commanded_deg = np.concatenate([commanded_deg, batch_deg])
            due_deg = commanded_deg[done:]
            in_hand = POINTS_IN_HAND if len(commanded_deg) < scan.max_points else 0
            wanted = max(1, len(due_deg) - in_hand)
            command = {"positions_deg": batch_deg.tolist(), "motion": motion, "report_points": wanted}
            reading = yield Step(command=command, progress=done / scan.max_points, findings=record.findings())
            if isinstance(reading, Signal):
                return record.cut_short(f"the arm stopped answering after {done} points")
            if fault := arm_fault(reading, due_deg, wanted, scan.position_tolerance_deg):
                return record.cut_short(fault)
            record.add(reading)
        return record.outcome()

    def _follow(self, record: Record, reading: ScatterReading | Signal) -> Inspection[ScatterReading]:
        while not isinstance(reading, Signal):
            record.add(reading)
            reading = yield Step(findings=record.findings())
        if reading is Signal.STOP:
            return record.cut_short(f"the tool stopped after {len(record.intensity)} points")
        return record.outcome()


def load(bundle: Bundle) -> ScatterInspector:
    settings = bundle.settings(Settings)
    # Each method has slow imports of its own.
    if settings.method == "paper":
        from fabinspect.inspectors.ars.paper.classifier import FixedMaskClassifier

        return ScatterInspector(FixedMaskClassifier(bundle, settings), settings)
    from fabinspect.inspectors.ars.adaptive.classifier import AdaptiveClassifier

    return ScatterInspector(AdaptiveClassifier(bundle, settings), settings)
