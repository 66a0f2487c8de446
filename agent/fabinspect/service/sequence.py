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

    def see(self, number: int, now: float) -> None:
        gap = next((gap for gap in self.gaps if gap.first <= number <= gap.last), None)
        if gap:
            self.gaps.remove(gap)
            self._miss(gap.first, number - 1, gap.since)
            self._miss(number + 1, gap.last, gap.since)
            return
        if self.expected is not None:
            self._miss(self.expected, number - 1, now)
        self.expected = number + 1  # a lower number means that the tool counts anew

    def give_up(self, before: float) -> list[Gap]:
        """The gaps that opened before then, which the tool's resending has had time to fill."""
        waiting = [gap for gap in self.gaps if gap.since >= before] if len(self.gaps) <= MAX_GAPS else []
        lost = [gap for gap in self.gaps if gap not in waiting]
        self.gaps = waiting
        return lost

    def _miss(self, first: int, last: int, since: float) -> None:
        if first <= last:
            self.gaps.append(Gap(first=first, last=last, since=since))
