"""What is stored of a spectrum and its fit: no more than its picture can show."""

from typing import Any

import numpy as np

from fabinspect.arrays import Array
from fabinspect.inspectors.film.light.optics import Grid
from fabinspect.inspectors.film.light.stack import Stack

MAX_ROWS = 1000
MIN_ROWS_AN_ANGLE, ROWS_A_FRINGE = 100, 16


class Sketch:
    def __init__(self, stack: Stack, grid: Grid, rows: int = MAX_ROWS) -> None:
        self._drawn = drawn = slice(None, None, -(-len(grid.wavelength_nm) // rows))
        angles_deg, counts = np.unique(grid.angle_deg[drawn], return_counts=True)
        self._axes = {
            "wavelength_nm": grid.wavelength_nm[drawn].astype(np.float32),
            "angles_deg": angles_deg.tolist(),
            "rows_by_angle": counts.tolist(),
            "design_nm": stack.thickness_nm.astype(np.float32),
        }

    def __call__(self, signal: Array, residual: Array) -> dict[str, Any]:
        return {
            **self._axes,
            "signal": signal[:, self._drawn].astype(np.float16),
            "residual": residual[:, self._drawn].astype(np.float16),
        }


def rows_to_resolve(stack: Stack, grid: Grid) -> int:
    """Enough for the fringes of the stack as designed. A spectrum that does not pass may be any other's."""
    fringes = np.ptp(grid.wavelength_nm) / stack.fringes_nm(stack.thickness_nm, grid.wavelength_nm).min()
    angles = 1 + np.count_nonzero(np.diff(grid.angle_deg))
    return int(min(MAX_ROWS, angles * max(MIN_ROWS_AN_ANGLE, ROWS_A_FRINGE * fringes)))
