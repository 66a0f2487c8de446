"""The paper's classifier: a CNN that answers once every point of its mask is read."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from fabinspect.arrays import Array
from fabinspect.bundle import Bundle
from fabinspect.inspectors.ars.scan.belief import Belief
from fabinspect.inspectors.ars.settings import Settings
from fabinspect.inspectors.ars.tool.hemisphere import SIZE, pixel

BATCH_POINTS = 16


class FixedMaskClassifier:
    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        self._network = bundle.network()
        self._route_deg = bundle.arrays["route_deg"]
        self._tolerance_deg = settings.scan.position_tolerance_deg
        self._levels = len(settings.levels_percent)

    def believe(self, positions_deg: Array, intensity: Array) -> Belief:
        chance = np.full(self._levels, 1 / self._levels)
        # Nothing steers a fixed mask, so an update leaves the belief as it is.
        unknown: Belief = Belief(chance, np.zeros(self._levels), 0, self._plan, lambda *_: unknown)
        if len(intensity) < len(self._route_deg):
            return unknown
        miss_deg, nearest = KDTree(positions_deg).query(self._route_deg, p=np.inf)
        if miss_deg.max() > self._tolerance_deg:
            return unknown
        image = np.zeros((SIZE, SIZE), np.float32)
        image[pixel(self._route_deg)] = intensity[nearest]
        probabilities = self._network(image[None])[0][0].astype(np.float64)
        return replace(unknown, familiar=probabilities, points=len(self._route_deg))

    def _plan(self, commanded_deg: Array) -> Array:
        return self._route_deg[len(commanded_deg) :][:BATCH_POINTS]
