"""The last frames of a scan and where they were taken: all that a scan keeps of its images."""

import math
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from fabinspect.arrays import Array, Map
from fabinspect.errors import InputError
from fabinspect.inspectors.frames.reading import Frame
from fabinspect.inspectors.frames.scan.heading import Heading
from fabinspect.inspectors.frames.scan.intake import Intake
from fabinspect.inspectors.frames.scan.registration import LOCKED, check_step, find_heading, measure_moves
from fabinspect.inspectors.frames.scan.stitching import Mosaic, residuals, stitch
from fabinspect.inspectors.frames.settings import Tool

MIN_FRAMES = 3
FRAMES = 32  # roughness limits the signal well before this many views
STRIDE = 8  # frames between looks at the wafer
LEAD_IN = 3  # frames already placed, against which the next ones are registered
LINE_SAMPLES = 16
LEAST_CHANGE = 1e-5  # in log intensity: rounding alone


class Window:
    def __init__(self, tool: Tool) -> None:
        self._tool = tool
        self._intake = Intake(tool)
        self._frames: deque[Map] = deque(maxlen=FRAMES)
        self._reported_px: deque[float | None] = deque(maxlen=FRAMES - 1)
        self._stage_px: float | None = None
        self._stage_sign = 0.0  # of its first reported step
        self._positions: deque[tuple[float, float]] = deque([(0, 0)], maxlen=FRAMES)
        self._placed = 1
        self.heading = Heading()  # known from the first look
        self.is_blind = False  # somewhere, nothing showed that the wafer was moving in view

    @property
    def count(self) -> int:
        return self._intake.count

    @property
    def is_due(self) -> bool:
        """Looks come twice as often at first, so that a short scan can alarm before it ends."""
        return self.count % (STRIDE if self.count > STRIDE else STRIDE // 2) == 0

    @property
    def is_fresh(self) -> bool:
        """It holds frames that no mosaic has used."""
        return self._placed < self.count

    @property
    def passed(self) -> float:
        """Left of this cell, no later mosaic will know the wafer better than the last one."""
        return self._positions[-1][1] if self.count >= FRAMES else -np.inf

    def add(self, frame: Frame) -> None:
        cells = self._intake.take(frame, self._tool.optics.binning)
        step_px = None
        if frame.stage_x_px is not None and self._stage_px is not None:
            self._stage_sign = self._stage_sign or math.copysign(1, frame.stage_x_px - self._stage_px)
            step_px = self._stage_sign * (frame.stage_x_px - self._stage_px)
            check_step(step_px, self._tool, self.count, "the stage's positions")
        if self._frames:
            self._reported_px.append(step_px)
        self._stage_px = frame.stage_x_px
        self._frames.append(np.log(cells))

    def follow(self, frames: Iterable[Frame]) -> Iterator[None]:
        """Take a whole scan, and pause after placing the frames of each look."""
        for frame in frames:
            self.add(frame)
            if self.is_due:
                self.registered()
                yield

    def mosaic(self) -> Mosaic:
        return stitch(*self.registered())

    def registered(self) -> tuple[Map, Array]:
        """The turned frames less what is fixed to the camera, and their positions (down, right) in cells."""
        if self._placed == 1:
            self.heading = find_heading(residuals(self._frames), self._tool, self._stage_sign)
        turned = [self.heading.turned(frame) for frame in self._frames]
        frames = residuals(turned)
        if self.is_fresh:
            self._check_lines(turned[self._placed - self.count - 1 :])
            self._register(frames)
        return frames, np.array(self._positions)

    def _check_lines(self, frames: list[Map]) -> None:
        """A line along the scan that does not change hides its whole strip of wafer."""
        changes = np.diff([frame[:, :: frame.shape[1] // LINE_SAMPLES] for frame in frames], axis=0)
        dead = np.count_nonzero(np.ptp(changes, axis=2) < LEAST_CHANGE, axis=1)
        if dead.max() > 1:
            raise InputError(
                f"frame {self._placed + 1 + dead.argmax()} is saturated, black or frozen over about "
                f"{dead.max() * self._tool.optics.binning} lines along the scan"
            )

    def _register(self, frames: Map) -> None:
        if self._placed < STRIDE:  # so few frames showed the camera's part poorly: start again
            self._positions, self._placed, self.is_blind = deque([(0, 0)], maxlen=FRAMES), 1, False
        new = self.count - self._placed
        used = min(new + LEAD_IN, len(frames))
        reported_px = list(self._reported_px)[1 - used :]
        moves = measure_moves(frames[-used:], reported_px, self._tool, self.count - used + 1)
        for move in moves[-new:]:
            down, right = self._positions[-1]
            self._positions.append((down + move.down, right + move.right))
        self._placed = self.count
        matches = [move.match for move in moves]
        # Reported moves need no search, so their weak matches add up to evidence.
        pooling = np.sqrt(len(moves)) if all(move.is_staged for move in moves) else 1
        is_excused = pooling > 1 and not self._tool.scan.needs_texture
        self.is_blind |= bool(np.median(matches) * pooling < LOCKED) and not is_excused
