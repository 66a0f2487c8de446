"""UV curing. The resist shrinks as it cross-links; the paper's Eq. 26 makes it grow."""

from dataclasses import dataclass

import numpy as np

from fabinspect.arrays import Map
from fabinspect.inspectors.layout.maps import as_map, refine
from fabinspect.inspectors.layout.twin import filling
from fabinspect.inspectors.layout.twin.filling import Imprint
from fabinspect.inspectors.layout.twin.process import Cure

SLICES = 8


@dataclass(frozen=True)
class Cured:
    conversion: Map  # the mean of Eq. 25 down each column
    height_nm: Map
    wall_shift_nm: Map  # at 1 nm


def cure(imprint: Imprint, depth_nm: float, recipe: Cure) -> Cured:
    column_um = (imprint.height_nm + imprint.residual_nm) / 1000
    below_top_um = column_um * ((np.arange(SLICES) + 0.5) / SLICES)[:, None, None]
    intensity = np.exp(-recipe.absorption_per_um * below_top_um)  # Eq. 24
    conversion = (1 - np.exp(-recipe.dose * intensity)).mean(axis=0)
    shrinkage = recipe.shrinkage * conversion

    # The substrate holds a wide shape, whose wall draws in only the resist within one depth of it.
    free_nm = 1 / (2 / imprint.width_nm + 1 / depth_nm)
    wall_shift_nm = refine(as_map(-shrinkage / 3 * free_nm), filling.GRID_NM)
    return Cured(as_map(conversion), as_map(imprint.height_nm * (1 - shrinkage)), wall_shift_nm)
