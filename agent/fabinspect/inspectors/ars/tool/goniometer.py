"""The tool's half of a steered scan. A driver has three methods, and `steer` does the rest."""

from collections import deque
from typing import Protocol

import numpy as np

from fabinspect.arrays import Array
from fabinspect.errors import InputError
from fabinspect.inspection import Playback
from fabinspect.inspectors.ars.reading import ScatterReading
from fabinspect.inspectors.ars.tool.hemisphere import pixel
from fabinspect.inspectors.ars.tool.motion import Motion
from fabinspect.strict import validate


class Goniometer(Protocol):
    def queue(self, positions_deg: list[list[float]], *, sweep: bool) -> None:
        """Add `[alpha, beta]` pairs to the arm's path and return at once. A sweep does not stop at them."""

    def collect(self, count: int) -> ScatterReading:
        """Wait for the next `count` points, and give them with the angles at which they were read."""

    def halt(self) -> None:
        """Stop, and forget the rest of the path."""


def steer(goniometer: Goniometer) -> Playback:
    """One scan. Each report leaves the arm a point to work on while the next command is on its way."""
    try:
        command = yield ScatterReading()
        while command is not None:
            goniometer.queue(command["positions_deg"], sweep=command["motion"] == "sweep")
            command = yield goniometer.collect(command["report_points"])
    finally:
        goniometer.halt()


class SimulatedGoniometer:
    """Reads an image at the commanded pixels and nowhere else. Its time is reported, not slept."""

    def __init__(self, image: Array, motion: Motion) -> None:
        self._image, self._motion = image, motion
        self._ahead: deque[list[float]] = deque()
        self._visited_deg = np.empty((0, 2))

    def queue(self, positions_deg: list[list[float]], *, sweep: bool) -> None:
        self._ahead.extend(positions_deg)
        self._motion = self._motion.model_copy(update={"reads_while_moving": sweep})

    def collect(self, count: int) -> ScatterReading:
        positions_deg = np.array([self._ahead.popleft() for _ in range(count)])
        self._visited_deg = np.concatenate([self._visited_deg, positions_deg])
        intensity = self._image[pixel(positions_deg)]
        if not (finite := np.isfinite(intensity)).all():
            raise InputError(f"the reading at {positions_deg[finite.argmin()].tolist()} is NaN or infinite")
        scan_s = self._motion.route_s(self._visited_deg)
        return validate(
            ScatterReading, {"positions_deg": positions_deg, "intensity": intensity, "scan_s": scan_s}
        )

    def halt(self) -> None:
        self._ahead.clear()
