"""Silence is never a pass: alarms for a tool that stops sending, and for measurements that never came."""

import time

from fabinspect.quality.alarms import Concern
from fabinspect.service.config import Tool
from fabinspect.service.lane.ledger import Ledger
from fabinspect.service.lane.numbering import Numbering

SILENT = "silent"
GAPS_NAMED = 5


class Vigil:
    def __init__(self, limits: Tool, numbering: str | None, ledger: Ledger) -> None:
        self._limits, self._ledger = limits, ledger
        self._numbering = Numbering.model_validate_json(numbering) if numbering else Numbering()
        self.heard_at: float | None = None  # on the wall clock
        self.is_silent = False

    def hear(self) -> None:
        if self.is_silent or self.heard_at is None:  # an alarm may stand from before a restart
            self._ledger.end_alarm(SILENT)
        self.heard_at, self.is_silent = time.time(), False

    def count(self, number: int | None, *, is_new: bool) -> None:
        """A repeat may come under a new number. Under its old one it says nothing of the tool's count."""
        if number is not None and (is_new or self._numbering.awaits(number)):
            self._numbering.see(number, time.time())
            self._ledger.numbering = self._numbering

    def check(self, listened_s: float) -> None:
        """`listened_s` is how long the lane has been able to hear without a break."""
        now, silent_s, stall_s = time.time(), self._limits.silent_seconds, self._limits.stall_seconds
        if not self.is_silent and min(listened_s, now - (self.heard_at or 0)) > silent_s:
            self.is_silent = True
            self._raise(SILENT, f"the tool has sent nothing for {silent_s:g} s")
        if listened_s > stall_s and (gaps := self._numbering.give_up(now - stall_s)):
            named = ", ".join(map(str, gaps[:GAPS_NAMED])) + (" and more" if gaps[GAPS_NAMED:] else "")
            self._raise("gap", f"{named} of the tool's sequence never came")
            self._ledger.numbering = self._numbering

    def _raise(self, cause: str, reason: str) -> None:
        self._ledger.raise_alarm(Concern(self._ledger.tool, cause, reason))
