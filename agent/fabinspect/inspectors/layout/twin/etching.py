"""Reactive ion etching of the mould's cavities, as a level set in three dimensions."""

from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from fabinspect.arrays import Array, Map
from fabinspect.inspectors.layout.maps import as_map, blur, coarsen, refine, slope
from fabinspect.inspectors.layout.twin.contour import share_inside
from fabinspect.inspectors.layout.twin.process import Etch

GRID_NM = 4
COURANT = 0.8
FAR_NM = 64  # from a wall, beyond which the distance to it is of no account
WALL_SMOOTHING_NM = 8  # averages the grid out of the sidewall shift
MAX_SHIFT_NM = 4


@dataclass(frozen=True)
class Mould:
    cavity: Map  # the open share of each cell, by depth, y and x, on the etch's grid
    wall_shift_nm: Map  # half of Eq. 10's CD change, at 1 nm; positive where the cavity widens

    @property
    def depth_nm(self) -> Map:
        return as_map(self.cavity.sum(axis=0) * GRID_NM)


def etch(margin: Map, recipe: Etch) -> Mould:
    """Etch through the developed openings, which lie where the margin is positive."""
    opening = share_inside(margin, GRID_NM)
    layers = int(np.ceil(recipe.depth_nm / GRID_NM)) + 1
    depths_nm = (np.arange(-1, layers) + 0.5) * GRID_NM  # the first layer lies in the mask

    # Aspect-ratio dependence: a point sees the opening through the ions' cone, which widens with depth.
    spread_rad = (recipe.ion_exponent + 1) ** -0.5
    access = np.stack([blur(opening, (recipe.mask_nm + z) * spread_rad / GRID_NM) for z in depths_nm[1:]])

    to_wall = _distance_to_wall_nm(margin > 0, opening)
    phi = as_map(np.maximum(to_wall, depths_nm[:, None, None]))  # negative where nothing is left
    steps = int(np.ceil(recipe.depth_nm / GRID_NM / COURANT))
    for _ in range(steps):
        phi[0] = np.maximum(to_wall, phi[1] - GRID_NM)  # the mask does not erode
        padded = np.pad(phi, ((0, 1), (1, 1), (1, 1)), "edge")
        _advance(padded, access, recipe.depth_nm / steps, recipe.lateral_rate, recipe.chemical_rate, phi)

    cd_layer = np.interp(recipe.cd_depth * recipe.depth_nm, depths_nm, np.arange(layers + 1))
    above, between = int(cd_layer), cd_layer % 1
    at_cd = as_map((1 - between) * phi[above] + between * phi[above + 1])
    shift_nm = _wall_shift_nm(opening, share_inside(-refine(at_cd, GRID_NM), GRID_NM))
    return Mould(as_map(np.clip(0.5 - phi[1:] / GRID_NM, 0, 1)), refine(shift_nm, GRID_NM))


def _distance_to_wall_nm(is_open: Array, opening: Map) -> Map:
    outside, inside = (
        cv2.distanceTransform(side.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
        for side in (~is_open, is_open)
    )
    signed = np.where(is_open, 0.5 - inside, outside - 0.5)
    rounded_off = _wall_shift_nm(coarsen(as_map(is_open), GRID_NM), opening)
    return coarsen(as_map(np.clip(signed, -FAR_NM, FAR_NM)), GRID_NM) - rounded_off


def _wall_shift_nm(opening: Map, etched: Map) -> Map:
    """The area that the cavity gained nearby, over the length of wall nearby."""
    sigma = WALL_SMOOTHING_NM / GRID_NM
    shift = GRID_NM * blur(etched - opening, sigma) / (blur(slope(opening), sigma) + 1e-3)
    return as_map(np.clip(shift, -MAX_SHIFT_NM, MAX_SHIFT_NM))


@njit(cache=True, nogil=True, fastmath=True)
def _advance(padded: Map, access: Map, step_nm: float, lateral: float, chemical: float, phi: Map) -> None:
    """One upwind step of Eq. 8 at the rate of Eq. 9, each of whose terms is multiplied out by |grad phi|."""
    for z in range(1, phi.shape[0]):
        for y in range(phi.shape[1]):
            row, front, back = padded[z, y + 1], padded[z, y], padded[z, y + 2]
            above = padded[z - 1, y + 1]
            for x in range(phi.shape[2]):
                here = row[x + 1]
                down = max(here - above[x + 1], 0.0)  # ions reach only what faces up
                across = max(here - row[x], here - row[x + 2], 0.0) ** 2
                across += max(here - front[x + 1], here - back[x + 1], 0.0) ** 2
                gradient = np.sqrt(down**2 + across) + 1e-6
                reach = access[z - 1, y, x]
                wall_reach = min(2 * reach, 1.0)  # an open wall sees half of the cone
                rate = reach * down + lateral * wall_reach * across / gradient + chemical * gradient
                phi[z, y, x] = here - step_nm * rate / GRID_NM
