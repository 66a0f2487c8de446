"""How long the arm takes. Its two axes move at once, so the longer way sets the time."""

import numpy as np
from pydantic import Field

from fabinspect.arrays import Array
from fabinspect.strict import Strict


class Motion(Strict):
    """The defaults are assumed, for a light motorised arm."""

    speed_deg_s: float = Field(60, gt=0)
    acceleration_deg_s2: float = Field(300, gt=0)
    settle_s: float = Field(0.12, ge=0)
    read_s: float = Field(0.01, gt=0)
    reads_while_moving: bool = False

    def hop_s(self, start_deg: Array, end_deg: Array) -> Array:
        """From rest to a reading at rest."""
        return self._travel_s(_way_deg(end_deg - start_deg)) + self.settle_s + self.read_s

    def route_s(self, positions_deg: Array) -> float:
        """From the first reading's start to the last one's end."""
        if len(positions_deg) == 0:
            return 0.0
        if not self.reads_while_moving:
            return self.read_s + float(self.hop_s(positions_deg[:-1], positions_deg[1:]).sum())
        # A sweep never settles, but comes to rest wherever its path turns.
        moves = np.diff(positions_deg, axis=0)
        way_deg = _way_deg(moves)
        heading = moves / np.maximum(way_deg, 1e-9)[:, None]
        run = np.cumsum(_way_deg(np.diff(heading, axis=0, prepend=heading[:1])) > 1e-3)
        runs_s = np.maximum(self._travel_s(np.bincount(run, way_deg)), np.bincount(run) * self.read_s)
        return self.read_s + float(runs_s.sum())

    def _travel_s(self, way_deg: Array) -> Array:
        """A trapezoid of speed, or a triangle if the way is too short to reach full speed."""
        speed, acceleration = self.speed_deg_s, self.acceleration_deg_s2
        cruising_s = way_deg / speed + speed / acceleration
        return np.where(way_deg > speed**2 / acceleration, cruising_s, 2 * np.sqrt(way_deg / acceleration))


def _way_deg(moves_deg: Array) -> Array:
    return np.asarray(np.maximum(abs(moves_deg[..., 0]), abs(moves_deg[..., 1])))
