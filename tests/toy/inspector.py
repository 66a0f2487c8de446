import os
import signal
import time

from fabinspect.inspection import Measure, Outcome, Signal, Step, Verdict

POSITIONS = [10, 20, 30]
MISHAPS = {
    "die": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "raise": lambda: 1 / 0,
    "hoard": lambda: bytearray(64 * 10**9),
}
ODD_FINDINGS = {
    "ramble": lambda: {"defects": [{"x_px": x, "class": "particle"} for x in range(100_000)]},
    "garble": lambda: {"area_um2": "wide"},  # it can be encoded, and cannot be rolled up
}


class Adder:
    def __init__(self, bundle):
        self.limit = bundle.manifest.settings["limit"]

    def inspect(self):
        total, ballast, odd = 0, 0, {}
        reading = yield Step()
        to_visit = list(POSITIONS) if reading.asks_for_commands else None
        while not isinstance(reading, Signal):
            MISHAPS.get(reading.mishap, lambda: None)()
            odd |= ODD_FINDINGS.get(reading.mishap, dict)()
            total, ballast = total + reading.value, ballast + len(reading.ballast)
            for done in range(reading.work_steps):
                time.sleep(0.01)
                if (yield Step(busy=True, progress=done / reading.work_steps)) is Signal.STOP:
                    return Outcome.incomplete("the time ran out")
            if to_visit == []:
                break
            reading = yield Step(
                command={"position": to_visit.pop(0)} if to_visit else None,
                findings={"total": total},
                failure="over the limit" if total > self.limit else None,
                cause="total",
            )
        findings = {"total": total, "ballast": ballast} | odd
        found = {"findings": findings, "measures": {"total": Measure(total)}}
        if total > self.limit:
            return Outcome(Verdict.FAIL, "over the limit", "total", **found)
        if reading is Signal.STOP or to_visit:
            return Outcome.incomplete("the tool stopped")
        return Outcome(Verdict.PASS, **found)


load = Adder
