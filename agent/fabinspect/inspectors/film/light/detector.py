"""From reflected light to what an instrument reports: blurred by its bandwidth, then normalised."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from fabinspect.arrays import Array
from fabinspect.inspectors.film.light.simd import FAST, inlined

FWHM_IN_SIGMAS = 2 * math.sqrt(2 * math.log(2))
REACH_SIGMAS = 3.5
NODE_SIGMAS = 1.4  # between nodes, at most: the trapezoid rule is then good to 1e-4
MAX_COPIES = 5
MAX_NEIGHBOURS = 24


class Passband(NamedTuple):
    """Where to compute the light, and how to blur it into rows.

    A row borrows the nodes of its neighbours, and each run of rows at one angle is extended at both
    ends. Where rows lie further apart than the Gaussian is wide, shifted copies fill the gaps.
    """

    wavelength_nm: Array  # [copy, node]
    angle_deg: Array  # [node]
    weights: Array  # [copy, neighbour, row]
    runs: Array  # the first row of each, and then the number of rows

    @classmethod
    def gaussian(cls, wavelength_nm: Array, angle_deg: Array, bandwidth_nm: float) -> "Passband":
        rows = len(wavelength_nm)
        if not bandwidth_nm:
            return cls(wavelength_nm[np.newaxis], angle_deg, np.ones((1, 1, rows), "f4"), np.array([0, rows]))
        sigma = bandwidth_nm / FWHM_IN_SIGMAS
        runs = np.array([0, *np.flatnonzero(np.diff(angle_deg)) + 1, rows])
        pieces = np.split(wavelength_nm, runs[1:-1])
        widths = [np.gradient(piece) if len(piece) > 1 else np.full(1, np.inf) for piece in pieces]
        widths = [width.clip(sigma / 100, 2 * REACH_SIGMAS * sigma) for width in widths]
        copies = min(math.ceil(max(map(max, widths)) / (NODE_SIGMAS * sigma)), MAX_COPIES)
        reach = min(round(REACH_SIGMAS * sigma / min(map(min, widths))), MAX_NEIGHBOURS)
        beyond, shifts = np.arange(1, reach + 1), (np.arange(copies) - (copies - 1) / 2) / copies
        nodes, weights = [], []
        for piece, width in zip(pieces, widths, strict=True):
            centres = np.concatenate(
                [piece[0] - width[0] * beyond[::-1], piece, piece[-1] + width[-1] * beyond]
            )
            width = np.pad(width, reach, "edge")
            nodes.append(centres + np.outer(shifts, width))
            near = np.add.outer(np.arange(2 * reach + 1), np.arange(len(piece)))
            sigmas = np.abs(nodes[-1][:, near] - piece) / sigma
            weights.append(np.exp(-0.5 * sigmas**2) * width[near] * (sigmas < 2 * REACH_SIGMAS))
        joined = np.concatenate(weights, axis=2)
        return cls(
            np.concatenate(nodes, axis=1),
            np.repeat(angle_deg[runs[:-1]], np.diff(runs) + 2 * reach),
            np.ascontiguousarray(joined / joined.sum(axis=(0, 1)), "f4"),
            runs,
        )


@njit(**FAST, cache=True)
def detect(
    light: Array,
    derivatives: Array,
    weights: Array,
    runs: Array,
    sources: Array,
    shapes: Array,
    pure: bool,
    folded: bool,
    slopes: Array,
) -> Array:
    """Return the signal[channel, row], and fill in its slopes[parameter, channel, row].

    A parameter's slope comes from derivatives[sources[parameter]]; the last parameters also have
    shapes[parameter, row]. Blur depolarises light, which N, C and S show but psi and delta cannot:
    they describe a `pure` state, whose N, C and S have unit length.
    """
    rows = weights.shape[2]
    first = 1 if len(light) > 1 else 0  # ellipsometry divides its channels by the intensity
    channels = len(light) - first
    signal = np.empty((channels, rows))
    blurred, scale, change = np.empty((len(light), rows)), np.empty((channels, rows)), np.empty(rows)

    _blur(light, weights, runs, blurred)
    for i in range(rows):
        norm = blurred[0, i] if first else 1.0
        if first and pure:
            norm = math.sqrt(blurred[1, i] ** 2 + blurred[2, i] ** 2 + blurred[3, i] ** 2)
        change[i] = 1 / norm
    for c in range(channels):
        for i in range(rows):
            scale[c, i] = -change[i] if folded and c == 2 and blurred[first + c, i] < 0 else change[i]
            signal[c, i] = blurred[first + c, i] * scale[c, i]
    unfolded = np.empty((channels, rows), np.float32)
    for c in range(channels):
        for i in range(rows):
            unfolded[c, i] = blurred[first + c, i] * change[i]

    slope = np.empty((len(light), rows), np.float32)
    for parameter in range(len(sources)):
        _blur(derivatives[sources[parameter]], weights, runs, slope)
        if first and pure:
            for i in range(rows):
                slope[0, i] = (
                    unfolded[0, i] * slope[1, i] + unfolded[1, i] * slope[2, i] + unfolded[2, i] * slope[3, i]
                )
        shape = parameter - (len(sources) - len(shapes))
        for c in range(channels):
            for i in range(rows):
                quotient_rule = (slope[first + c, i] - first * unfolded[c, i] * slope[0, i]) * scale[c, i]
                slopes[parameter, c, i] = quotient_rule * shapes[shape, i] if shape >= 0 else quotient_rule
    return signal


@inlined
def _blur(light: Array, weights: Array, runs: Array, blurred: Array) -> None:
    copies, neighbours, rows = weights.shape
    nodes = rows + (len(runs) - 1) * (neighbours - 1)
    for c in range(len(light)):
        for i in range(rows):
            blurred[c, i] = 0
        for run in range(len(runs) - 1):
            for copy in range(copies):
                for neighbour in range(neighbours):
                    shift = np.uintp(copy * nodes + run * (neighbours - 1) + neighbour)
                    for row in range(np.uintp(runs[run]), np.uintp(runs[run + 1])):
                        blurred[c, row] += weights[copy, neighbour, row] * light[c, row + shift]
