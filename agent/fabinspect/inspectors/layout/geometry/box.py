"""An upright rectangle on a layout."""

from typing import NamedTuple


class Box(NamedTuple):
    """In nm."""

    left: float
    bottom: float
    right: float
    top: float

    @classmethod
    def around(cls, x: float, y: float, side: float) -> "Box":
        return cls(x, y, x, y).grown(side / 2)

    @property
    def width(self) -> float:
        return max(self.right - self.left, 0)

    @property
    def height(self) -> float:
        return max(self.top - self.bottom, 0)

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def um(self) -> list[float]:
        return [round(float(nm) / 1000, 4) + 0.0 for nm in self]  # never -0.0

    def grown(self, nm: float) -> "Box":
        return Box(self.left - nm, self.bottom - nm, self.right + nm, self.top + nm)

    def moved(self, x: float, y: float) -> "Box":
        return Box(self.left + x, self.bottom + y, self.right + x, self.top + y)

    def within(self, other: "Box") -> "Box":
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))
