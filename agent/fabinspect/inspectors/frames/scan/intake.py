"""Checking each frame as it arrives, and reducing it to log intensity in cells."""

import zlib
from collections import deque

import numpy as np

from fabinspect.arrays import Array, Map
from fabinspect.errors import InputError
from fabinspect.inspectors.frames.reading import Frame
from fabinspect.inspectors.frames.scan.hologram import demodulate
from fabinspect.inspectors.frames.settings import Tool

MIN_CELLS = 16  # a side
MAX_CELLS = 2**22  # a frame; 32 such frames take 540 MB
MIN_VIEWS = 3  # of each site, to tell the wafer from what is fixed to the camera
MAX_CLIPPED = 0.02  # share of a frame that may sit at its highest or lowest value
MAX_LIGHT_CHANGE = 2  # between frames; flicker is a few percent
REMEMBERED = 64  # frames among which a repeat is noticed
SIGN_BIT = 32768  # some drivers add it to 12-bit counts
DARKEST = 0.02  # of the mean light, so that the shadow of dust has a finite logarithm


class Intake:
    def __init__(self, tool: Tool) -> None:
        self._tool = tool
        self._checksums: deque[int] = deque(maxlen=REMEMBERED)
        self._previous: Frame | None = None
        self._black_level = 0.0
        self._light = 0.0
        self.count = 0

    def take(self, frame: Frame, binning: int) -> Map:
        """The frame's intensity over its mean, in squares of `binning` pixels."""
        try:
            if self._previous is None:
                self._begin(frame)
            else:
                self._check_order(frame, self._previous)
            self._check_content(frame)
            cells = self._reduce(frame.image, binning)
        except InputError as error:
            raise InputError(f"frame {self.count + 1} {error}") from None
        self._previous = frame
        self.count += 1
        return cells

    def _begin(self, frame: Frame) -> None:
        height, width = frame.image.shape
        binning, step_px = self._tool.optics.binning, self._tool.scan.step_px
        least_width = max(MIN_CELLS * binning, MIN_VIEWS * step_px)
        if height < MIN_CELLS * binning or width < least_width:
            raise InputError(
                f"is {width} x {height} pixels; these optics and this step need at least "
                f"{least_width:.0f} x {MIN_CELLS * binning}"
            )
        if height * width > MAX_CELLS * binning**2:
            raise InputError(f"has over {MAX_CELLS * binning**2:,} pixels, the limit for these optics")
        black_level = self._tool.camera.black_level
        if black_level is None:
            lifted = frame.image.min() >= SIGN_BIT and frame.image.max() < SIGN_BIT + 2**12
            black_level = SIGN_BIT if lifted else 0
        self._black_level = black_level

    @staticmethod
    def _check_order(frame: Frame, previous: Frame) -> None:
        if frame.image.shape != previous.image.shape:
            now, before = ("{1} x {0}".format(*each.image.shape) for each in (frame, previous))
            raise InputError(f"changed size: it is {now} pixels, and those before it were {before}")
        if frame.frame is not None and previous.frame is not None and frame.frame != previous.frame + 1:
            fault = "a frame is missing or late" if frame.frame > previous.frame else "it is repeated or late"
            raise InputError(f"has the camera's number {frame.frame} after {previous.frame}: {fault}")

    def _check_content(self, frame: Frame) -> None:
        if frame.reference is not None:
            raise InputError("comes with a reference, but this model is for scans: use a die-to-die model")
        rows = frame.image[::5]
        lowest, highest = rows.min(), rows.max()
        if highest <= self._black_level:
            raise InputError("is black: check the light source and the shutter")
        if (share := np.count_nonzero(rows == highest) / rows.size) > MAX_CLIPPED:
            raise InputError(
                f"is saturated or blank: {share:.0%} of it reads {highest:g}, its highest value. "
                "Check the exposure"
            )
        share = np.count_nonzero(rows == lowest) / rows.size
        if share > MAX_CLIPPED and self._tool.optics.mode == "bright-field":  # fringes do reach black
            raise InputError(f"is partly black: {share:.0%} of it reads {lowest:g}, its lowest value")
        checksum = zlib.crc32(rows.tobytes())
        if checksum in self._checksums:
            earlier = self.count - len(self._checksums) + self._checksums.index(checksum) + 1
            raise InputError(f"repeats frame {earlier} exactly: the camera or its driver sent it twice")
        self._checksums.append(checksum)

    def _reduce(self, image: Array, binning: int) -> Map:
        height, width = (side // binning for side in image.shape)
        counts = image[: height * binning, : width * binning]
        rows = counts.reshape(height, binning, -1).sum(axis=1, dtype=np.float32)
        cells = rows.reshape(height, width, binning) @ np.full(binning, binning**-2, np.float32)
        cells -= self._black_level
        light = float(cells.mean())
        if light <= 0 or light < self._light / MAX_LIGHT_CHANGE:
            raise InputError(f"is black or far too dark: its mean is {light:.4g} counts above black")
        if self._light and light > self._light * MAX_LIGHT_CHANGE:
            raise InputError(f"is {light / self._light:.3g} times as bright as the one before it")
        self._light = light
        if self._tool.optics.mode == "interferometric":
            cells = demodulate(counts.astype(np.float32), binning, self._tool.optics.cutoff_per_px)
        return np.asarray(np.maximum(cells / cells.mean(), DARKEST))
