"""Noticing measurements that never came, from the numbers that a tool gives them."""

import math

from pydantic import BaseModel

MAX_GAPS = 1000


class Gap(BaseModel):
    first: int
    last: int
    since: float

    def __str__(self) -> str:
        if self.first == self.last:
            return f"measurement {self.first}"
        return f"measurements {self.first} to {self.last}"


class Numbering(BaseModel):
    expected: int | None = None
    gaps: list[Gap] = []
    low: int | None = None  # the latest number, if it was below what we expected
    left_at: int | None = None  # what we expected when the tool seemed to count anew

    def awaits(self, number: int) -> bool:
        return number >= (self.expected or 0) or self._gap_at(number) is not None

    def see(self, number: int, now: float) -> None:
        if gap := self._gap_at(number):
            self.gaps.remove(gap)
            self._miss(gap.first, number - 1, gap.since)
            self._miss(number + 1, gap.last, gap.since)
            return
        if self.expected is not None and number < self.expected:
            # One low number came late. A rising pair means that the tool may be counting anew.
            if self.low is None or number <= self.low:
                self.low = number
                return
            self.left_at, self.expected = self.expected, self.low + 1
        if self.left_at is not None and number >= self.left_at:  # the low ones were only late
            self.expected, self.left_at = max(self.left_at, self.expected or 0), None
        if self.expected is not None:
            self._miss(self.expected, number - 1, now)
        self.expected, self.low = number + 1, None

    def give_up(self, before: float) -> list[Gap]:
        """The gaps that opened before then, which the tool's resending has had time to fill."""
        if len(self.gaps) > MAX_GAPS:
            before = math.inf
        lost = [gap for gap in self.gaps if gap.since < before]
        self.gaps = [gap for gap in self.gaps if gap.since >= before]
        return lost

    def _gap_at(self, number: int) -> Gap | None:
        return next((gap for gap in self.gaps if gap.first <= number <= gap.last), None)

    def _miss(self, first: int, last: int, since: float) -> None:
        if first <= last:
            self.gaps.append(Gap(first=first, last=last, since=since))
