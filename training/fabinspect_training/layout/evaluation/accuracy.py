"""Exported networks against the twin, on tiles of patterns that they have not seen."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import minimize
from sklearn.metrics import average_precision_score

from fabinspect.arrays import Array, Map
from fabinspect.bundle.network import Network
from fabinspect.inspectors.layout.maps import as_map, blur, slope
from fabinspect.inspectors.layout.networks.inputs import mirrored_risk_fields
from fabinspect.inspectors.layout.settings import CLASSES
from fabinspect.inspectors.layout.twin.process import Process
from fabinspect.inspectors.layout.twin.sem import printed
from fabinspect_training.layout.library.tiles import SolvedTile, raster

BINS = np.array([0, 0.02, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.98, 1.001])
BASELINE_TILES = 24


class Fidelity(NamedTuple):
    normalised_dcd: float  # Eq. 39
    edge_error_nm: float  # the area between two contours over their length, in which nothing cancels
    coverage: float | None = None  # Eq. 40

    def __str__(self) -> str:
        coverage = "" if self.coverage is None else f", coverage {self.coverage:.3f}"
        return f"normalised dCD {self.normalised_dcd:.4f}, edge error {self.edge_error_nm:.3f} nm{coverage}"


def contour_errors(truth: Array, estimate: Array) -> tuple[float, float]:
    length_nm = slope(blur(as_map(truth), 1)).sum()
    return abs(int(truth.sum()) - int(estimate.sum())) / truth.sum(), (truth != estimate).sum() / length_nm


def imaged(tiles: Sequence[SolvedTile], process: Process) -> list[tuple[SolvedTile, Array]]:
    """The tiles that have images and an edge to measure, each with where the noise-free twin prints."""
    pairs = [(tile, printed(as_map(tile.images.clean), process.sem)) for tile in tiles if tile.images]
    return [(tile, truth) for tile, truth in pairs if truth.any() and not truth.all()]


def draw(network: Network, tile: SolvedTile) -> list[Map]:
    assert tile.images
    return [maps[0, 0] for maps in network(*(as_map(field[None]) for field in tile.images.inputs))]


def fidelity(network: Network, tiles: Sequence[SolvedTile], process: Process) -> Fidelity:
    rows = []
    for tile, truth in imaged(tiles, process):
        assert tile.images
        image, lower, upper, _ = draw(network, tile)
        covered = (lower <= tile.images.noisy) & (tile.images.noisy <= upper)
        rows.append((*contour_errors(truth, printed(image, process.sem)), covered.mean()))
    return Fidelity(*np.mean(rows, axis=0).tolist())


def blur_and_threshold(
    fit_on: Sequence[SolvedTile], tiles: Sequence[SolvedTile], process: Process
) -> Fidelity:
    """The baseline, at its best: two blurs, a density term and a threshold, all fitted."""

    def prepared(tiles: Sequence[SolvedTile]) -> list[tuple[Map, Map, float, Array]]:
        drawn = [(raster(tile.edges), tile.density, truth) for tile, truth in imaged(tiles, process)]
        return [
            (d, blur(d, process.exposure.mid_range_nm * 0.7), density, truth) for d, density, truth in drawn
        ]

    def estimate(x: Array, drawn: Map, wide: Map, density: float) -> Array:
        return np.asarray(blur(drawn, max(x[0], 0.5)) + float(x[1]) * wide > x[3] - x[2] * density)

    known = prepared(fit_on)[-BASELINE_TILES:]
    best = minimize(
        lambda x: sum((estimate(x, *inputs) != truth).sum() for *inputs, truth in known),  # type: ignore[arg-type]
        [process.exposure.forward_blur_nm, 0.15, 0.15, 0.55],
        method="Nelder-Mead",
        options={"maxfev": 120},
    ).x
    rows = [contour_errors(case[3], estimate(best, *case[:3])) for case in prepared(tiles)]
    return Fidelity(*np.mean(rows, axis=0).tolist())


def risks(network: Network, tiles: Sequence[SolvedTile], process: Process) -> tuple[Map, Map]:
    """Predicted and seen rates, by tile, class, stage and cell."""
    fields = (mirrored_risk_fields(as_map(tile.cover), tile.density, process) for tile in tiles)
    predicted = [network(pixels[None], cells[None])[0][0] for pixels, cells in fields]
    return as_map(predicted), as_map([tile.rates for tile in tiles])


def average_precisions(scores: Map, rates: Map, hotspot_probability: float) -> dict[str, float]:
    """Over cells, given by tile and class. A class that never fails in these tiles is left out."""
    is_hot = rates >= hotspot_probability
    return {
        name: float(average_precision_score(is_hot[:, index].ravel(), scores[:, index].ravel()))
        for index, name in enumerate(CLASSES)
        if is_hot[:, index].any()
    }


def grad_cam_precisions(
    network: Network, tiles: Sequence[SolvedTile], hotspot_probability: float
) -> dict[str, float]:
    """The paper's risk map, scored as a detector of each class."""
    tiles = [tile for tile in tiles if tile.images]
    rates = as_map([tile.rates[:, -1] for tile in tiles])
    cams = [
        cv2.resize(draw(network, tile)[3], rates.shape[2:], interpolation=cv2.INTER_AREA) for tile in tiles
    ]
    return average_precisions(np.broadcast_to(as_map(cams)[:, None], rates.shape), rates, hotspot_probability)


def reliability(predicted: Map, seen: Map) -> Array:
    """A row for each occupied bin of probability: mean predicted, mean seen, and cells."""
    bins = np.digitize(predicted.ravel(), BINS)
    counts = np.bincount(bins)
    means = [np.bincount(bins, values.ravel()) / np.maximum(counts, 1) for values in (predicted, seen)]
    return np.column_stack([*means, counts])[counts > 0]


def listed(values: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.3f}" for name, value in values.items())
