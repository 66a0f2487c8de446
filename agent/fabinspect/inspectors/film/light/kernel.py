"""The transfer-matrix kernel: what a stack reflects, and how that changes with each layer.

The index is n + ik, the ambient is air, and rp / rs = tan(psi) exp(-i delta). In a layer the field is
a wave A going down and a wave B coming up; q = sqrt(eps - sin^2 theta), and the admittance is q for
s light and q / eps for p light. Each layer's matrix is scaled by its own phase, so only the round
trip x = exp(2ikqd) appears, and |x| <= 1 keeps metals and thick absorbers exact.

Wavelengths go through in blocks of fixed length, with real and imaginary parts apart, so that
every inner loop compiles to vector instructions.
"""

import math

import numpy as np
from numba import njit

from fabinspect.arrays import Array
from fabinspect.inspectors.film.light.simd import BLOCK, FAST, dot, exp, get, inlined, inverse, put, sqrt

# Where each complex quantity starts in a row of working memory. Those of p light are P further on.
P = 2 * BLOCK
INDEX, Q, ETA, _, INVERSE_ETA, _, MEDIUM_SIZE = range(0, 7 * P, P)  # a row for each medium
TRIP, A, _, B, _, LAYER_SIZE = range(0, 6 * P, P)  # a row for each layer
K, SINE2, COSINE, E, _, H, _, R, _, SCALE, _, DR, _, SLOPE, _, STATE_SIZE = range(0, 16 * P, P)  # one row
# The columns of `rows`: where a layer's derivatives are added, or NOWHERE.
BY_THICKNESS, BY_OWN_N, BY_MATERIAL_N, BY_MATERIAL_K = range(4)
NOWHERE = -1


@njit(**FAST, cache=True)
def reflect(
    wavelength_nm: Array,
    angles_rad: Array,
    index: Array,
    materials: Array,
    n_offsets: Array,
    media: Array,
    thickness_nm: Array,
    rows: Array,
    light: Array,
    derivatives: Array,
) -> None:
    """Add up the reflected light over the angles[angle, point], at each wavelength[point].

    A medium is one of the index[material, point] with an offset to its n. `media` lists that of each
    layer from the top, and then the substrate's. light[channel, point] gets the reflectance I and,
    if it has four channels, I N, I C and I S. derivatives[row, channel, point] gets their slopes, as
    rows[layer] directs. Every axis of points is a multiple of BLOCK long.
    """
    layers = len(thickness_nm)
    medium = np.empty((len(materials), MEDIUM_SIZE))
    waves = np.empty((layers + 1 if len(derivatives) else 1, LAYER_SIZE))
    state = np.empty((1, STATE_SIZE))
    for start in range(0, len(wavelength_nm), BLOCK):
        for angle in range(len(angles_rad)):
            _enter(state, wavelength_nm, angles_rad, angle, start)
            for m in range(len(materials)):
                _refract(medium, m, state, index, materials[m], n_offsets[m], start)
            _start_in_substrate(state, waves, medium, media[layers])
            for layer in range(layers - 1, -1, -1):
                kept = layer if len(derivatives) else 0
                _climb(state, waves, kept, medium, media[layer], thickness_nm[layer])
            _emerge(state, light, start)
            for layer in range(layers + 1 if len(derivatives) else 0):
                d = thickness_nm[layer] if layer < layers else 0.0
                has_by_index = False
                for by in range(4):
                    if rows[layer, by] == NOWHERE:
                        continue
                    if by == BY_THICKNESS:
                        _by_thickness(state, waves, layer, medium, media[layer])
                    elif not has_by_index:
                        has_by_index = True
                        _by_index(state, waves, layer, medium, media[layer], d)
                    _add_slope(derivatives, rows[layer, by], start, state, 1j if by == BY_MATERIAL_K else 1)
                _descend(state, waves, layer)


@inlined
def _enter(state: Array, wavelength_nm: Array, angles_rad: Array, angle: int, start: int) -> None:
    for i in range(BLOCK):
        point = np.uintp(start + i)
        direction = exp(1j * angles_rad[angle, point])
        state[0, K + i] = 2 * math.pi / wavelength_nm[point]
        state[0, SINE2 + i] = direction.imag**2
        state[0, COSINE + i] = direction.real


@inlined
def _refract(medium: Array, m: int, state: Array, index: Array, material: int, dn: float, start: int) -> None:
    for i in range(BLOCK):
        n = index[material, np.uintp(start + i)] + dn
        eps = n * n
        q = sqrt(eps - state[0, SINE2 + i])
        inverse_q = inverse(q)
        put(medium, m, INDEX + i, n)
        put(medium, m, Q + i, q)
        put(medium, m, ETA + i, q)
        put(medium, m, ETA + P + i, q * inverse(eps))
        put(medium, m, INVERSE_ETA + i, inverse_q)
        put(medium, m, INVERSE_ETA + P + i, eps * inverse_q)


@inlined
def _start_in_substrate(state: Array, waves: Array, medium: Array, m: int) -> None:
    last = len(waves) - 1
    for i in range(BLOCK):
        put(waves, last, TRIP + i, 0j)
    for p in range(0, 2 * P, P):
        for i in range(BLOCK):
            put(state, 0, E + p + i, 1 + 0j)
            put(state, 0, H + p + i, get(medium, m, ETA + p + i))
            put(waves, last, A + p + i, 1 + 0j)
            put(waves, last, B + p + i, 0j)


@inlined
def _climb(state: Array, waves: Array, layer: int, medium: Array, m: int, d: float) -> None:
    """Carry the fields E and H from the bottom of a layer to its top. B is kept before its round trip."""
    for i in range(BLOCK):
        put(waves, layer, TRIP + i, exp(2j * (state[0, K + i] * d) * get(medium, m, Q + i)))
    for p in range(0, 2 * P, P):
        for i in range(BLOCK):
            e = get(state, 0, E + p + i)
            h = get(state, 0, H + p + i) * get(medium, m, INVERSE_ETA + p + i)
            a, b = 0.5 * (e + h), 0.5 * (e - h)
            returned = b * get(waves, layer, TRIP + i)
            put(state, 0, E + p + i, a + returned)
            put(state, 0, H + p + i, (a - returned) * get(medium, m, ETA + p + i))
            put(waves, layer, A + p + i, a)
            put(waves, layer, B + p + i, b)


@inlined
def _emerge(state: Array, light: Array, start: int) -> None:
    """r = (eta0 E - H) / (eta0 E + H). SCALE is ik / (2 eta0) over the squared incident wave."""
    for p in range(0, 2 * P, P):
        for i in range(BLOCK):
            eta0 = state[0, COSINE + i]
            e, h = eta0 * get(state, 0, E + p + i), get(state, 0, H + p + i)
            over_incident = inverse(e + h)
            put(state, 0, R + p + i, (e - h) * over_incident)
            put(state, 0, SCALE + p + i, 2j * (state[0, K + i] * eta0) * over_incident * over_incident)
    for i in range(BLOCK):
        point = np.uintp(start + i)
        rs, rp = get(state, 0, R + i), get(state, 0, R + P + i)
        light[0, point] += (dot(rs, rs) + dot(rp, rp)) / 2
        if len(light) > 1:
            light[1, point] += (dot(rs, rs) - dot(rp, rp)) / 2
            light[2, point] += dot(rs, rp)
            light[3, point] += dot(rs, 1j * rp)


@inlined
def _descend(state: Array, waves: Array, layer: int) -> None:
    for p in range(0, 2 * P, P):
        for i in range(BLOCK):
            put(state, 0, SCALE + p + i, get(state, 0, SCALE + p + i) * get(waves, layer, TRIP + i))


@inlined
def _by_thickness(state: Array, waves: Array, layer: int, medium: Array, m: int) -> None:
    """dr/dd = SCALE 4 q eta A B."""
    for p in range(0, 2 * P, P):
        for i in range(BLOCK):
            ab = get(waves, layer, A + p + i) * get(waves, layer, B + p + i) * get(waves, layer, TRIP + i)
            q_eta = get(medium, m, Q + i) * get(medium, m, ETA + p + i)
            put(state, 0, DR + p + i, 4 * get(state, 0, SCALE + p + i) * q_eta * ab)


@inlined
def _by_index(state: Array, waves: Array, layer: int, medium: Array, m: int, d: float) -> None:
    """dr/d(eps) = SCALE times the squared electric field, integrated over the layer; d(eps) = 2n dn."""
    for i in range(BLOCK):
        standing, running = _integrals(state, waves, layer, medium, m, d, 0, i)
        by_eps = get(state, 0, SCALE + i) * (standing + running)
        put(state, 0, DR + i, 2 * get(medium, m, INDEX + i) * by_eps)
    for i in range(BLOCK):
        standing, running = _integrals(state, waves, layer, medium, m, d, P, i)
        eta = get(medium, m, ETA + P + i)
        inverse_eps = eta * get(medium, m, INVERSE_ETA + i)
        along = eta * eta * (standing - running)
        across = state[0, SINE2 + i] * inverse_eps * inverse_eps * (standing + running)
        by_eps = get(state, 0, SCALE + P + i) * (along + across)
        put(state, 0, DR + P + i, 2 * get(medium, m, INDEX + i) * by_eps)


@inlined
def _integrals(
    state: Array, waves: Array, layer: int, medium: Array, m: int, d: float, p: int, i: int
) -> tuple[complex, complex]:
    """Over a layer's depth: twice the product of its two waves, and the sum of their squares."""
    x, a, b = get(waves, layer, TRIP + i), get(waves, layer, A + p + i), get(waves, layer, B + p + i)
    inverse_2ikq = -1j * (0.5 / state[0, K + i]) * get(medium, m, INVERSE_ETA + i)
    return 2 * d * a * b * x, (x - 1) * (a * a + x * b * b) * inverse_2ikq


@inlined
def _add_slope(derivatives: Array, row: int, start: int, state: Array, factor: complex) -> None:
    """In two steps, since a loop that writes to four rows of unknown length is not vectorised."""
    for i in range(BLOCK):
        rs, rp = get(state, 0, R + i), get(state, 0, R + P + i)
        drs, drp = factor * get(state, 0, DR + i), factor * get(state, 0, DR + P + i)
        state[0, SLOPE + i] = dot(rs, drs) + dot(rp, drp)
        state[0, SLOPE + BLOCK + i] = dot(rs, drs) - dot(rp, drp)
        state[0, SLOPE + 2 * BLOCK + i] = dot(drs, rp) + dot(rs, drp)
        state[0, SLOPE + 3 * BLOCK + i] = dot(drs, 1j * rp) + dot(rs, 1j * drp)
    for channel in range(derivatives.shape[1]):
        for i in range(BLOCK):
            derivatives[row, channel, np.uintp(start + i)] += state[0, SLOPE + channel * BLOCK + i]
