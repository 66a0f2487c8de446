"""Joining the peaks that belong to one defect."""

from dataclasses import replace

import numpy as np

from fabinspect.inspectors.frames.defects import Defect

SAME_CELLS = 3  # peaks this close are one, which two looks may both have seen
LINK_CELLS = {"particle": 8, "seam": 40}  # peaks of these classes chain into one defect


def join(defects: list[Defect], binning: int) -> list[Defect]:
    """The strongest of each chain of peaks, from peaks in order of score."""
    places = np.array([complex(defect.x_px, defect.y_px) for defect in defects]) / binning
    classes = np.array([defect.class_ for defect in defects])
    free, joined = np.full(len(defects), True), []
    for first, defect in enumerate(defects):
        if not free[first]:
            continue
        reach = np.where(classes == defect.class_, LINK_CELLS.get(defect.class_, SAME_CELLS), SAME_CELLS)
        chain, free[first] = [first], False
        for link in chain:
            linked = np.flatnonzero(free & (abs(places - places[link]) < reach))
            free[linked] = False
            chain.extend(linked)
        if defect.class_ == "seam":
            extent = np.hypot(np.ptp(places[chain].real), np.ptp(places[chain].imag))
            defect = replace(defect, details={"length_px": extent * binning})
        joined.append(defect)
    return joined
