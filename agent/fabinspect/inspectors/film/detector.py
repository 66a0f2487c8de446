"""From reflected light to what an instrument reports: blurred by its bandwidth, then normalised."""

import math

import numpy as np
from numba import njit

from fabinspect.inspectors.film.simd import FAST, Array, inlined

FWHM_IN_SIGMAS = 2 * math.sqrt(2 * math.log(2))
REACH_SIGMAS = 3.5
MAX_COPIES = 7
MAX_NEIGHBOURS = 24


def passband(wavelength_nm: Array, angle_deg: Array, bandwidth_nm: float) -> tuple[Array, Array]:
    """Where to compute the light, nodes[copy, row], and weights[copy, neighbour, row] that blur it.

    A row borrows the nodes of its neighbours. Where rows lie further apart than the Gaussian is
    wide, shifted copies of the grid fill the gaps.
    """
    rows = len(wavelength_nm)
    if not bandwidth_nm:
        return wavelength_nm[np.newaxis], np.ones((1, 1, rows), np.float32)
    sigma = abs(bandwidth_nm) / FWHM_IN_SIGMAS
    gaps = np.pad(np.where(np.diff(angle_deg), np.inf, np.diff(wavelength_nm)), 1, constant_values=np.inf)
    width = np.clip(np.minimum(gaps[:-1], gaps[1:]), sigma / 100, 2 * REACH_SIGMAS * sigma)
    copies = min(math.ceil(width.max() / sigma), MAX_COPIES)
    nodes = wavelength_nm + np.outer(np.arange(copies) - (copies - 1) / 2, width / copies)
    reach = min(round(REACH_SIGMAS * sigma / width.min()), MAX_NEIGHBOURS)
    neighbours = np.arange(-reach, reach + 1)[:, np.newaxis] + np.arange(rows)
    inside = neighbours.clip(0, rows - 1)
    weights = np.exp(-0.5 * ((nodes[:, inside] - wavelength_nm) / sigma) ** 2) * width[inside]
    weights *= (neighbours == inside) & (angle_deg[inside] == angle_deg)
    weights[weights < 1e-6 * sigma] = 0  # subnormal numbers are slow
    return nodes, np.ascontiguousarray(weights / weights.sum(axis=(0, 1)), np.float32)


@njit(**FAST, cache=True)
def detect(
    light: Array, derivatives: Array, weights: Array, sources: Array, shapes: Array, pure: bool, folded: bool
) -> tuple[Array, Array]:
    """The signal[channel, row], and its slopes[parameter, channel, row].

    A parameter's slope comes from derivatives[sources[parameter]]; the last parameters also have
    shapes[parameter, row]. Blur depolarises light, which N, C and S show but psi and delta cannot:
    they describe a `pure` state, whose N, C and S have unit length.
    """
    rows = weights.shape[2]
    first = 1 if len(light) > 1 else 0  # ellipsometry divides its channels by the intensity
    channels = len(light) - first
    signal = np.empty((channels, rows))
    slopes = np.empty((len(sources), channels, rows), np.float32)
    blurred, scale, change = np.empty((len(light), rows)), np.empty((channels, rows)), np.empty(rows)

    _blur(light, weights, blurred)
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
        _blur(derivatives[sources[parameter]], weights, slope)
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
    return signal, slopes


@inlined
def _blur(light: Array, weights: Array, blurred: Array) -> None:
    copies, neighbours, rows = weights.shape
    for c in range(len(light)):
        for i in range(rows):
            blurred[c, i] = 0
        for copy in range(copies):
            for neighbour in range(neighbours):
                shift = neighbour - neighbours // 2
                low = max(0, -shift)
                for step in range(min(rows, rows - shift) - low):
                    i = np.uintp(low + step)
                    node = np.uintp(copy * rows + shift + low + step)
                    blurred[c, i] += weights[copy, neighbour, i] * light[c, node]
