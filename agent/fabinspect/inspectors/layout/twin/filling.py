"""Filling of the mould by a Maxwell fluid, in three dimensions on a staggered grid.

The paper's Eqs. 20-22 have no incompressibility and no wall, so they make resist from nothing. Here resist
only moves from cell to cell. Capillarity pulls at its front, the mould presses on the film beneath, and
walls, most of them finer than the grid, act through the drag of a slit. Units are nm, s and MPa.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from fabinspect.arrays import Array, Map
from fabinspect.inspectors.layout.maps import as_map, blur, coarsen, slope
from fabinspect.inspectors.layout.twin import etching
from fabinspect.inspectors.layout.twin.process import Fill

GRID_NM = 8
WIDTH_SMOOTHING_NM = 24
LEAST_OPEN = 0.1  # a cell with less cavity than this is wall
STIFFNESS = 12  # the bulk modulus, over the pressures that drive the flow
COURANT_SQUARED = 0.28  # of sound; a third is the limit


@dataclass(frozen=True)
class Imprint:
    height_nm: Map  # of resist in the cavities, over a cell's whole area: the paper's H
    filled: Map  # the share of each cavity's volume, and 1 where there is none
    residual_nm: Map
    width_nm: Map  # of the cavity nearby: twice its area over its outline


def fill(cavity: Map, recipe: Fill) -> Imprint:
    """Fill a cavity given on the etch's grid."""
    factor = GRID_NM // etching.GRID_NM
    width_nm = coarsen(_hydraulic_width_nm(cavity[len(cavity) // 4]), factor)
    layers = [cavity[z : z + factor].sum(axis=0) / factor for z in range(0, len(cavity), factor)]
    room = np.stack([coarsen(layer, factor) for layer in layers])
    room[room < LEAST_OPEN] = 0
    room = room[room.any(axis=(1, 2))]
    film = round(recipe.residual_nm / GRID_NM)
    room = np.concatenate([np.ones((film, *width_nm.shape), np.float32), room])

    resist = np.zeros_like(room)
    resist[:film] = 1
    resist[0] += recipe.film_nm / GRID_NM  # the lowest layer holds what the mould will squeeze out
    resist = _flow(resist, room, width_nm, film, recipe)

    in_cavity, volume = resist[film:].sum(axis=0), room[film:].sum(axis=0)
    filled = np.minimum((blur(in_cavity, 1) + 0.05) / (blur(volume, 1) + 0.05), 1)
    return Imprint(in_cavity * GRID_NM, as_map(filled), resist[:film].sum(axis=0) * GRID_NM, width_nm)


def _hydraulic_width_nm(opening: Map) -> Map:
    sigma = WIDTH_SMOOTHING_NM / etching.GRID_NM
    width_nm = 2 * etching.GRID_NM * blur(opening, sigma) / (blur(slope(opening), sigma) + 1e-4)
    return as_map(np.maximum(width_nm, GRID_NM))


def _flow(resist: Map, room: Map, width_nm: Map, film: int, recipe: Fill) -> Map:
    dt = recipe.time_s / recipe.steps
    viscosity = recipe.viscosity_pa_s * 1e-6
    wetting = 2 * recipe.surface_tension_mn_m * np.cos(np.radians(recipe.contact_angle_deg))
    in_film = (np.arange(len(room)) < film)[:, None, None]

    bulk = STIFFNESS * (recipe.pressure_mpa + wetting / WIDTH_SMOOTHING_NM / 2)
    suction = np.where(in_film, bulk, wetting / width_nm)  # Young-Laplace
    springs = np.full_like(room, bulk)
    springs[0] = recipe.pressure_mpa * GRID_NM / recipe.film_nm  # the mould presses until the film is spent

    # Inertia only carries the solution along: it is the least that keeps a step stable.
    shear = viscosity / (recipe.relaxation_s + dt)
    inertia = (bulk + 2 * shear) * dt / (COURANT_SQUARED * GRID_NM**2)
    slit = 12 * viscosity / width_nm**2
    floor = 3 * viscosity / (len(room) * GRID_NM) ** 2
    sideways = np.where(in_film, 12 * viscosity / recipe.residual_nm**2, slit + floor)
    upwards = np.where(in_film, 0, slit)
    kept = [_flat(inertia / (inertia + drag)) for drag in (sideways, sideways, upwards)]

    _, rows, columns = room.shape
    state = _flat(resist)
    _run(
        state,
        _flat(room),
        _flat(suction / bulk),
        _flat(springs / bulk),
        np.stack(kept),
        np.array([1, columns + 2, (rows + 2) * (columns + 2)]),
        np.float32(bulk * dt / (inertia * GRID_NM**2)),
        np.float32(shear / bulk),
        np.float32(recipe.relaxation_s / (recipe.relaxation_s + dt)),
        recipe.steps,
    )
    return state.reshape(-1, rows + 2, columns + 2)[1:-1, 1:-1, 1:-1]


def _flat(cells: Array) -> Map:
    """Walled in and in one row, so that each loop below runs over vector registers."""
    return as_map(np.pad(cells, 1)).ravel()


@njit(cache=True, nogil=True, fastmath=True)
def _run(
    resist: Map,
    room: Map,
    suction: Map,
    springs: Map,
    kept: Map,
    strides: Array,
    push: np.float32,
    shear: np.float32,
    memory: np.float32,
    steps: int,
) -> None:
    """Stresses are over the bulk modulus, and speeds in cells a step, on the face towards the next cell."""
    zero, one, size = np.float32(0), np.float32(1), len(resist)
    speed, normal, sheared = np.zeros_like(kept), np.zeros_like(kept), np.zeros_like(kept)
    pressure, wet, force = np.zeros_like(room), np.zeros_like(room), np.zeros_like(room)
    sharpness = np.float32(5) / np.maximum(room, np.float32(LEAST_OPEN))
    for _ in range(steps):
        for i in range(size):
            excess = resist[i] - room[i]
            pressure[i] = max(min(excess, springs[i] * excess), -suction[i])
            wet[i] = min(max(resist[i] * sharpness[i] - np.float32(3), zero), one)  # Eq. 18: 60 to 80 % full
        for a in range(3):
            b = (a + 1) % 3
            _relax(normal[a], sheared[a], speed[a], speed[b], wet, strides[a], strides[b], shear, memory)
        # The lowest layer swells and shrinks only as a store of resist. Taken for a strain, that would
        # throttle every inlet, and the more so on a finer grid.
        normal[2, : 2 * strides[2]] = zero
        for a in range(3):
            b, c = (a + 1) % 3, (a + 2) % 3
            _force(force, pressure, normal[a], sheared[a], sheared[c], strides[a], strides[b], strides[c])
            _accelerate(speed[a], force, kept[a], wet, room, strides[a], push)
            flux, flux_ahead, ahead = force, force[strides[a] :], resist[strides[a] :]
            for i in range(len(ahead)):
                ahead[i] += flux[i] - flux_ahead[i]


@njit(cache=True, nogil=True, fastmath=True)
def _relax(
    normal: Map, sheared: Map, u: Map, v: Map, wet: Map, du: int, dv: int, shear: float, memory: float
) -> None:
    """Eqs. 16, 17 and 19, implicit in the relaxation, for one normal stress and one shear stress."""
    stress, u_here, wet_here = normal[du:], u[du:], wet[du:]
    for i in range(len(stress)):
        stress[i] = wet_here[i] * (memory * stress[i] + (shear + shear) * (u_here[i] - u[i]))
    u_beside, v_beside, wet_u, wet_v, wet_uv = u[dv:], v[du:], wet[du:], wet[dv:], wet[du + dv :]
    for i in range(len(wet_uv)):
        strain = u_beside[i] - u[i] + v_beside[i] - v[i]
        sheared[i] = min(wet[i], wet_u[i], wet_v[i], wet_uv[i]) * (memory * sheared[i] + shear * strain)


@njit(cache=True, nogil=True, fastmath=True)
def _force(force: Map, p: Map, normal: Map, ab: Map, ca: Map, da: int, db: int, dc: int) -> None:
    """The divergence of the stress along axis a, on every face above the floor."""
    first = max(da, db, dc)
    total, p0, p1, normal0, normal1 = (
        force[first:],
        p[first:],
        p[first + da :],
        normal[first:],
        normal[first + da :],
    )
    ab0, ab1, ca0, ca1 = ab[first - db :], ab[first:], ca[first - dc :], ca[first:]
    for i in range(len(p1)):
        total[i] = p0[i] - p1[i] + normal1[i] - normal0[i] + ab1[i] - ab0[i] + ca1[i] - ca0[i]


@njit(cache=True, nogil=True, fastmath=True)
def _accelerate(speed: Map, force: Map, kept: Map, wet: Map, room: Map, stride: int, push: float) -> None:
    """Eq. 21 with implicit drag, from wet cells only and never into a wall. The flux replaces the force."""
    wet_ahead, room_ahead, zero = wet[stride:], room[stride:], np.float32(0)
    for i in range(len(wet_ahead)):
        free = kept[i] * (speed[i] + push * force[i])
        flowing = max(free, zero) * wet[i] + min(free, zero) * wet_ahead[i]
        face = min(room[i], room_ahead[i])
        speed[i] = flowing if face > zero else zero
        force[i] = flowing * face
