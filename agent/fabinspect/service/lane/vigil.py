"""Silence is never a pass: alarms for a tool that stops sending, and for measurements that never came."""

import time
from functools import partial

from fabinspect.quality.alarms import Concern
from fabinspect.service.config import Tool
from fabinspect.service.lane.ledger import Ledger
from fabinspect.service.lane.numbering import Numbering
from fabinspect.service.supervision import Supervisor
from fabinspect.store import scans

SILENT = "silent"
GAPS_NAMED = 5


class Vigil:
    def __init__(
        self, tool: str, limits: Tool, sequence: str | None, ledger: Ledger, supervisor: Supervisor
    ) -> None:
        self._tool, self._limits, self._ledger, self._supervisor = tool, limits, ledger, supervisor
        self._numbering = Numbering.model_validate_json(sequence) if sequence else Numbering()
        self.heard_at: float | None = None  # on the wall clock
        self.is_silent = False

    def hear(self) -> None:
        if self.is_silent or self.heard_at is None:  # an alarm may stand from before a restart
            self._ledger.writes.append(partial(self._supervisor.on_recovery, tool=self._tool, cause=SILENT))
        self.heard_at, self.is_silent = time.time(), False

    def count(self, number: int | None, *, is_new: bool) -> None:
        """A repeat may come under a new number. Under its old one it says nothing of the tool's count."""
        if number is not None and (is_new or self._numbering.awaits(number)):
            self._numbering.see(number, time.time())
            self._save()

    def check(self, listened_s: float) -> None:
        """`listened_s` is how long the lane has been able to hear without a break."""
        now, silent_s, stall_s = time.time(), self._limits.silent_seconds, self._limits.stall_seconds
        if not self.is_silent and min(listened_s, now - (self.heard_at or 0)) > silent_s:
            self.is_silent = True
            self._raise(SILENT, f"the tool has sent nothing for {silent_s:g} s")
        if listened_s > stall_s and (gaps := self._numbering.give_up(now - stall_s)):
            named = ", ".join(map(str, gaps[:GAPS_NAMED])) + (" and more" if gaps[GAPS_NAMED:] else "")
            self._raise("gap", f"{named} of the tool's sequence never came")
            self._save()

    def _raise(self, cause: str, reason: str) -> None:
        self._ledger.concerns.append(Concern(self._tool, cause, reason))

    def _save(self) -> None:
        state = self._numbering.model_dump_json()
        self._ledger.writes.append(partial(scans.save_sequence, tool=self._tool, state=state))
