"""How a scan begins and ends, whichever method looks at its frames."""

from dataclasses import replace
from typing import Protocol

from fabinspect.errors import InputError
from fabinspect.inspection import Inspection, Outcome, Signal, Step, Verdict
from fabinspect.inspectors.frames.reading import Frame
from fabinspect.inspectors.frames.scan.window import MIN_FRAMES, Window
from fabinspect.inspectors.frames.settings import Settings
from fabinspect.inspectors.frames.verdict import Haul, judge

BLIND = (
    "the frames do not show the wafer moving along x or y: the stage did not move, the wafer is out of "
    "view or focus, the frames are too dim or noisy, or the wafer is too smooth to follow (then send "
    "stage_x_px and set scan.needs_texture = false)"
)


class Search(Protocol):
    """One method's search of one scan."""

    window: Window
    step: Step

    def add(self, frame: Frame) -> None: ...

    def finish(self) -> Haul: ...


def converse(search: Search, settings: Settings) -> Inspection[Frame]:
    window = search.window
    try:
        while not isinstance(message := (yield search.step), Signal):
            search.add(message)
        stalled = message is Signal.STOP
        stall = f"the camera stopped after {window.count} frames, so the rest of the scan was not inspected"
        if window.count < MIN_FRAMES:
            if stalled:
                return Outcome(Verdict.INCOMPLETE, stall, "stalled", {"defects": []})
            raise InputError(
                f"a scan needs at least {MIN_FRAMES} frames, and this one has {window.count}; "
                "a single image takes a die-to-die model and a reference"
            )
        haul = search.finish()
    except InputError as error:
        if not search.step.failure:
            raise
        # The alarm is out, and a bad frame does not mend the wafer.
        reason = f"{search.step.failure}; the scan then broke off: {error}"
        return Outcome(Verdict.FAIL, reason, "defects", search.step.findings)
    haul = window.heading.restored(haul)
    caveat = BLIND if window.is_blind else haul.caveat
    findings = {"frames": window.count, **haul.findings}
    judged = judge(replace(haul, caveat=caveat, findings=findings), settings)
    if search.step.failure and judged.verdict is not Verdict.FAIL:  # a scan of over a gigapixel
        judged = replace(judged, verdict=Verdict.FAIL, reason=search.step.failure, cause="defects")
    if not stalled:
        return judged
    if judged.verdict is Verdict.FAIL:
        return replace(judged, reason=f"{judged.reason}; {stall}")
    return replace(judged, verdict=Verdict.INCOMPLETE, reason=stall, cause="stalled")
