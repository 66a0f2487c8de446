"""Noticing measurements that never came, from the numbers that a tool gives them."""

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


class Sequence(BaseModel):
    expected: int | None = None
    gaps: list[Gap] = []
    low: int | None = None  # the latest number, if it was below what we expected

    def see(self, number: int, now: float) -> None:
        gap = next((gap for gap in self.gaps if gap.first <= number <= gap.last), None)
        if gap:
            self.gaps.remove(gap)
            self._miss(gap.first, number - 1, gap.since)
            self._miss(number + 1, gap.last, gap.since)
            return
        if self.expected is not None and number < self.expected:
            # One low number came late. A rising pair means that the tool may be counting anew.
            if self.low is None or number <= self.low:
                self.low = number
                return
            self.expected = self.low + 1
        if self.expected is not None:
            self._miss(self.expected, number - 1, now)
        self.expected, self.low = number + 1, None

    def give_up(self, before: float) -> list[Gap]:
        """The gaps that opened before then, which the tool's resending has had time to fill."""
        waiting = [gap for gap in self.gaps if gap.since >= before] if len(self.gaps) <= MAX_GAPS else []
        lost = [gap for gap in self.gaps if gap not in waiting]
        self.gaps = waiting
        return lost

    def _miss(self, first: int, last: int, since: float) -> None:
        if first <= last:
            self.gaps.append(Gap(first=first, last=last, since=since))
