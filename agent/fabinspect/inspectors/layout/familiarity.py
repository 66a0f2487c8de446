"""How a drawing is told from anything that was trained on."""

import cv2
import numpy as np

from fabinspect.inspectors.layout.maps import Map, as_map, blur
from fabinspect.inspectors.layout.raster import Edges, Pair, outline_density

GRID_NM = 32
NEARBY_NM = 96


def intricacy(edges: Edges, origin_nm: Pair, size_nm: Pair) -> Map:
    """Outline for each area, in 1/nm, over about 80 nm. Lines at a pitch p have 2/p."""
    shape = int(size_nm[1] // GRID_NM), int(size_nm[0] // GRID_NM)
    return blur(outline_density(edges, origin_nm, GRID_NM, shape), 1)


def intricacy_nearby(edges: Edges, origin_nm: Pair, size_nm: Pair) -> Map:
    """The most within reach of each place, so that the rim of an unfamiliar patch counts with it."""
    square = np.ones((2 * NEARBY_NM // GRID_NM + 1,) * 2, np.uint8)
    return as_map(cv2.dilate(intricacy(edges, origin_nm, size_nm), square))
