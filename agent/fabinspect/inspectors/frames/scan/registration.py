"""How far the wafer moved between frames, from its own roughness and from the stage."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from fabinspect.arrays import Array, Map
from fabinspect.errors import InputError
from fabinspect.inspectors.frames.interpolation import REACH, patches, summits
from fabinspect.inspectors.frames.robust import clipped, spread
from fabinspect.inspectors.frames.scan.heading import Heading
from fabinspect.inspectors.frames.scan.intake import MIN_VIEWS
from fabinspect.inspectors.frames.scan.pattern import roughly_without_pattern
from fabinspect.inspectors.frames.settings import Tool

ROWS = 128  # cells of a frame's height that are enough to register it
MEMORY = 0.7  # the weight that earlier frames keep in the reference
MAX_DRIFT = 2  # cells across the scan in one step
LOCKED, SURE, STRONG = 4, 6.5, 10  # heights of a correlation peak, in sigmas
STAGE_SIGMA_PX = 0.3


@dataclass(frozen=True)
class Move:
    """One step, in cells."""

    down: float
    right: float
    match: float  # how well the frames agree there, in sigmas
    is_staged: bool  # the stage reported it


def measure_moves(
    residuals: Map, reported_px: Sequence[float | None], tool: Tool, first_number: int
) -> list[Move]:
    """The move to each frame from the one before it, given what the stage reported for each move.

    `residuals` have lost what is fixed to the camera. `first_number` names the first in errors.
    """
    fy, fx = _frequencies(residuals)
    spectra = _textures(residuals, tool)
    reference, moves = next(spectra), []
    for number, (spectrum, step_px) in enumerate(zip(spectra, reported_px, strict=True), first_number + 1):
        moves.append(_locate(_correlation(reference, spectrum, residuals.shape[2]), step_px, tool, number))
        down, right = (np.exp(2j * np.pi * f * d) for f, d in ((fy, moves[-1].down), (fx, moves[-1].right)))
        reference = MEMORY * reference * down.astype(np.complex64) * right.astype(np.complex64) + spectrum
    matches = np.array([move.match for move in moves])
    if np.median(matches) > STRONG and matches.min() < LOCKED:
        raise InputError(
            f"frame {first_number + 1 + matches.argmin()} does not show the wafer of the frame before it: "
            "the stage jumped, or the frame belongs to another scan"
        )
    return moves


def find_heading(residuals: Map, tool: Tool, stage_sign: float) -> Heading:
    """From the stage where it reports, else from the first frames; +x where neither shows a way."""
    binning, step_px = tool.optics.binning, tool.scan.step_px
    best, most = Heading(False, stage_sign < 0, residuals.shape[2] * binning), float(LOCKED)
    for along_y in (False, True):
        frames = Heading(along_y).turned(residuals)
        length = frames.shape[2]
        if stage_sign or most > SURE or length * binning < MIN_VIEWS * step_px:
            break
        pairs = itertools.pairwise(_textures(frames, tool))
        tops = np.array([_correlation(*pair, length)[REACH:-REACH].max(axis=0) for pair in pairs])
        for sign in (1, -1):
            match = float(tops[:, _is_a_step(sign * _lags_px(length, tool), tool)].max(axis=1).mean())
            if match > most:
                best, most = Heading(along_y, sign < 0, length * binning), match
    return best


def check_step(step_px: float, tool: Tool, number: int, source: str) -> None:
    nominal = tool.scan.step_px
    if abs(step_px - nominal) <= tool.scan.step_tolerance * nominal:
        return
    if abs(step_px) < nominal / 4:
        fault = "the stage did not move"
    elif step_px < 0:
        fault = "the frame is late or out of order, or the stage turned back"
    elif step_px > 1.5 * nominal:
        fault = "a frame is missing or out of order, or the stage jumped"
    else:
        fault = "check the stage, and scan.step_px in the recipe"
    raise InputError(f"frame {number} moved {step_px:.1f} px by {source}, not about {nominal:g}: {fault}")


def _frequencies(residuals: Map) -> tuple[Array, Array]:
    return fft.fftfreq(min(residuals.shape[1], ROWS))[:, None], fft.rfftfreq(residuals.shape[2])


def _textures(residuals: Map, tool: Tool) -> Iterator[NDArray[np.complex64]]:
    """Spectra in which neither dust nor the periodic pattern, which fits at many shifts, stands out."""
    band = np.hypot(*_frequencies(residuals)) < tool.optics.binned().cutoff_per_px
    top = (residuals.shape[1] - len(band)) // 2
    for residual in roughly_without_pattern(residuals[:, top : top + len(band)]):
        spectrum = fft.rfft2(clipped(residual)) * band
        spectrum[0] = 0
        size = np.abs(spectrum)
        limit = 2 * spread(size[band])
        yield spectrum * (limit / np.maximum(size, limit)) ** 2


def _correlation(earlier: Array, later: Array, width: int) -> Array:
    """In sigmas, at each lag along the scan and at the few across it. No lag is in the middle."""
    surface = fft.irfft2(earlier * later.conj(), (len(earlier), width))
    drifts = np.arange(-MAX_DRIFT - REACH, MAX_DRIFT + REACH + 1)
    return np.asarray(fft.fftshift(surface[drifts], axes=1) / spread(surface))


def _lags_px(width: int, tool: Tool) -> Array:
    return (np.arange(width) - width // 2) * tool.optics.binning


def _is_a_step(lags_px: Array, tool: Tool) -> Array:
    leeway_px = tool.scan.step_tolerance * tool.scan.step_px + tool.optics.binning / 2
    return np.asarray(abs(lags_px - tool.scan.step_px) <= leeway_px)


def _locate(surface: Array, reported_px: float | None, tool: Tool, number: int) -> Move:
    binning, nominal = tool.optics.binning, tool.scan.step_px
    lags_px = _lags_px(surface.shape[1], tool)

    def peak(allowed: NDArray[np.bool_]) -> tuple[float, float, float]:
        near = np.where(allowed, surface[REACH:-REACH], -np.inf)
        row, column = np.unravel_index(near.argmax(), near.shape)
        height, down, right = summits(patches(surface, np.array([row + REACH]), np.array([column])))
        return float(height[0]), float(row - MAX_DRIFT + down[0]), float(lags_px[column] + right[0] * binning)

    match, down, step_px = peak(_is_a_step(lags_px, tool))
    # Stray light beats with a strong pattern, which can match in place although the wafer has moved.
    best, _, best_px = peak((abs(lags_px) > nominal / 2) | (match < SURE))
    if best > max(SURE, match + 2):
        check_step(best_px, tool, number, "its content")
    if reported_px is None:
        locked = match > LOCKED
        return Move(down * locked, (step_px if locked else nominal) / binning, match, is_staged=False)
    # A peak of height z is placed to 1 / (z pi cutoff) pixels.
    variance = 1 / (max(match, 1) * np.pi * tool.optics.cutoff_per_px) ** 2
    agree = (step_px - reported_px) ** 2 < 16 * (variance + STAGE_SIGMA_PX**2)
    if match > SURE and not agree:
        return Move(down, step_px / binning, match, is_staged=False)
    if match < LOCKED or not agree:
        there = np.interp(reported_px, lags_px, surface[REACH + MAX_DRIFT])
        return Move(0, reported_px / binning, float(there), is_staged=True)
    trust = STAGE_SIGMA_PX**2 / (STAGE_SIGMA_PX**2 + variance)
    return Move(down, (reported_px + trust * (step_px - reported_px)) / binning, match, is_staged=True)
