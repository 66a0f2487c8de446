"""One tile through every stage, without noise."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from fabinspect.arrays import Map
from fabinspect.inspectors.layout.maps import CELL_NM, TILE_NM, as_map, refine
from fabinspect.inspectors.layout.twin import filling
from fabinspect.inspectors.layout.twin.coating import thickness_deviation
from fabinspect.inspectors.layout.twin.contour import edge_distance_nm, moved
from fabinspect.inspectors.layout.twin.curing import Cured, cure
from fabinspect.inspectors.layout.twin.etching import Mould, etch
from fabinspect.inspectors.layout.twin.exposure import dose_margin, dose_to_clear
from fabinspect.inspectors.layout.twin.process import Process
from fabinspect.inspectors.layout.twin.sem import brightness


@dataclass(frozen=True)
class Solution:
    process: Process
    drawn: Map
    mould: Mould
    imprint: filling.Imprint
    cured: Cured
    margins: tuple[Map, Map, Map]  # after development, etch and imprint: the paper's ADI, AEI and AII

    @property
    def dose(self) -> Map:
        return as_map(self.margins[0] + float(dose_to_clear(0.0, self.process)))

    def image(self, margin_noise: Map | float = 0.0) -> Map:
        edge_nm = edge_distance_nm(as_map(self.margins[-1] + margin_noise))
        return as_map(brightness(edge_nm, self.process.sem, refine(self.imprint.filled, filling.GRID_NM)))

    def physics_maps(self) -> Map:
        """The layout and the five maps of Eq. 27. The dose written is 1 wherever the layout is drawn."""
        thickness = np.full_like(self.drawn, thickness_deviation(0.0, self.process.coating))
        height = refine(self.cured.height_nm, filling.GRID_NM) / self.process.etch.depth_nm
        cd_change = self.mould.wall_shift_nm / 2  # in units of 4 nm
        return as_map([self.drawn, thickness, self.drawn, self.dose, cd_change, height])


def solve(drawn: Map, density: float, process: Process) -> Solution:
    """Print a 1 nm raster at the wafer's centre, amid a given long-range density."""
    developed = dose_margin(drawn, 1, density, process)
    mould = etch(developed, process.etch)
    etched = moved(developed, mould.wall_shift_nm)
    imprint = filling.fill(mould.cavity, process.fill)
    cured = cure(imprint, process.etch.depth_nm, process.cure)
    margins = developed, etched, moved(etched, cured.wall_shift_nm)
    return Solution(process, drawn, mould, imprint, cured, margins)


@cache
def wall_bias_nm(process: Process) -> float:
    """How far the etch and the cure move a lone wall."""
    half = np.zeros((CELL_NM, TILE_NM), np.float32)
    half[:, : TILE_NM // 2] = 1
    solution = solve(half, 0, process)
    return float((solution.mould.wall_shift_nm + solution.cured.wall_shift_nm)[0, TILE_NM // 2])
