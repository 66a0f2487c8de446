"""How a drawing is told from anything that was trained on."""

import cv2
import numpy as np

from fabinspect.arrays import Map
from fabinspect.inspectors.layout.geometry.box import Box
from fabinspect.inspectors.layout.geometry.edges import Edges
from fabinspect.inspectors.layout.geometry.raster import outline_density
from fabinspect.inspectors.layout.maps import CELL_NM, as_map, blur
from fabinspect.inspectors.layout.settings import Settings

GRID_NM = 32
NEARBY_NM = 96


def intricacy(edges: Edges, window: Box) -> Map:
    """Outline for each area, in 1/nm, over about 80 nm. Lines at a pitch p have 2/p."""
    rows, columns = int(window.height // GRID_NM), int(window.width // GRID_NM)
    whole_pixels = Box(0, 0, columns * GRID_NM, rows * GRID_NM).moved(window.left, window.bottom)
    return blur(outline_density(edges, whole_pixels, (rows, columns)), 1)


def strangeness(edges: Edges, window: Box, density: float, settings: Settings) -> Map:
    """By cell, and above 1 where it is unfamiliar. The rim of an intricate patch counts with it."""
    square = np.ones((2 * NEARBY_NM // GRID_NM + 1,) * 2, np.uint8)
    nearby = cv2.dilate(intricacy(edges, window), square) / settings.max_intricacy_per_nm
    by_cell = nearby.repeat(GRID_NM // CELL_NM, axis=0).repeat(GRID_NM // CELL_NM, axis=1)
    return as_map(np.maximum(by_cell, density / settings.max_density))
