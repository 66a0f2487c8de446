"""From risky cells to hotspots: joined within each tile, then across the tiles' borders."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from fabinspect.arrays import Array, Map
from fabinspect.inspectors.layout.geometry.box import Box
from fabinspect.inspectors.layout.maps import CELL_NM
from fabinspect.inspectors.layout.scan.grid import Grid, Index
from fabinspect.inspectors.layout.settings import CLASSES, STAGES

MAX_LISTED = 10_000
LEFT, RIGHT, BOTTOM, TOP = range(4)

FRAGMENT = np.dtype(
    [
        ("class", np.int8),
        ("peak", np.float64),
        ("weight", np.float64),  # the sum of its cells' probabilities
        ("blame", np.float64, len(STAGES)),  # what each stage added to that
        ("centre", np.float64, 2),  # this and the rest are x and y, in nm
        ("low", np.float64, 2),
        ("high", np.float64, 2),
        ("mark", np.float64, 2),  # the centre if that lies on it, and else the nearest place that does
    ]
)
POSITIONS = ("centre", "low", "high", "mark")


class Fragments(NamedTuple):
    """The parts of hotspots in one tile."""

    table: NDArray[np.void]
    borders: tuple[NDArray[np.int32], ...]  # on each side, by class and cell: a fragment's row, or -1


def fragments(ringed: Map, least_probability: float) -> Fragments | None:
    """From a tile's risk with a ring of its neighbours' cells. Hot cells up to three apart are joined."""
    is_hot = ringed[:, -1] >= least_probability
    if not is_hot.any():
        return None
    risk, count = ringed[..., 1:-1, 1:-1], 0
    labels = np.empty(risk[:, -1].shape, np.int32)
    for index, hot in enumerate(is_hot.view(np.uint8)):
        found, label = cv2.connectedComponents(cv2.dilate(hot, np.ones((3, 3), np.uint8))[1:-1, 1:-1].copy())
        labels[index] = np.where(label, label + count - 1, -1)
        count += found - 1

    class_index, row, column = np.nonzero(is_hot[:, 1:-1, 1:-1])
    cells = np.zeros(len(row), FRAGMENT)
    cells["class"] = class_index
    cells["peak"] = cells["weight"] = risk[class_index, -1, row, column]
    cells["blame"] = np.diff(risk[class_index, :, row, column], prepend=0)
    for name in POSITIONS:
        cells[name] = (np.c_[column, row] + 0.5) * CELL_NM
    # A fragment with no hot cell of its own only links its neighbours.
    table = _joined(cells, labels[class_index, row, column], count)
    sides = labels[:, :, 0], labels[:, :, -1], labels[:, 0], labels[:, -1]
    return Fragments(table, tuple(side.copy() for side in sides))


def merged(tiles: Mapping[Index, Fragments], grid: Grid) -> tuple[list[dict[str, Any]], dict[str, int]]:
    """The likeliest hotspots, and the count of each class."""
    if not tiles:
        return [], dict.fromkeys(CLASSES, 0)
    sizes = [len(tile.table) for tile in tiles.values()]
    table = np.concatenate([tile.table for tile in tiles.values()], dtype=FRAGMENT)
    origins = np.repeat([grid.tile(index)[:2] for index in tiles], sizes, axis=0)
    for name in POSITIONS:
        table[name] += origins

    count, owner = _across_borders(tiles, dict(zip(tiles, np.cumsum(sizes) - sizes, strict=True)), len(table))
    whole = _joined(table, owner, count)
    whole = whole[whole["weight"] > 0]
    order = np.lexsort((*whole["mark"].T, -whole["peak"].round(3)))[:MAX_LISTED]
    counts = np.bincount(whole["class"], minlength=len(CLASSES)).tolist()
    return [_described(hotspot) for hotspot in whole[order]], dict(zip(CLASSES, counts, strict=True))


def _across_borders(
    tiles: Mapping[Index, Fragments], first: Mapping[Index, int], total: int
) -> tuple[int, NDArray[np.int32]]:
    links = [np.empty((2, 0), int)]
    for (column, row), tile in tiles.items():
        for beside, ours, theirs in (((column + 1, row), RIGHT, LEFT), ((column, row + 1), TOP, BOTTOM)):
            if beside in tiles:
                here, there = tile.borders[ours], tiles[beside].borders[theirs]
                both = (here >= 0) & (there >= 0)
                links.append(np.array([here[both] + first[column, row], there[both] + first[beside]]))
    ends = np.concatenate(links, axis=1)
    if not ends.size:
        return total, np.arange(total, dtype=np.int32)
    from scipy.sparse import coo_array, csgraph  # slower to import than a small layout is to score

    graph = coo_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(total, total))
    count, owner = csgraph.connected_components(graph, directed=False)
    return count, owner


def _joined(parts: NDArray[np.void], owner: Array, count: int) -> NDArray[np.void]:
    whole = np.zeros(count, FRAGMENT)
    whole["low"], whole["high"] = np.inf, -np.inf
    rules = {"class": np.maximum, "peak": np.maximum, "weight": np.add, "blame": np.add}
    for name, rule in (rules | {"low": np.minimum, "high": np.maximum}).items():
        rule.at(whole[name], owner, parts[name])
    np.add.at(whole["centre"], owner, parts["centre"] * parts["weight"][:, None])
    whole["centre"] /= np.maximum(whole["weight"], 1e-9)[:, None]

    # The centre of a ring or a bend lies off it, so the mark of its nearest part stands in.
    centres = whole["centre"][owner]
    outside = np.linalg.norm(centres - np.clip(centres, parts["low"], parts["high"]), axis=1)
    is_straight = np.linalg.norm(parts["mark"] - parts["centre"], axis=1) <= CELL_NM
    is_on = is_straight & (outside <= CELL_NM) & (parts["weight"] > 0)
    distance = np.where(parts["weight"] > 0, np.linalg.norm(parts["mark"] - centres, axis=1), np.inf)
    nearest_last = np.lexsort((-distance, is_on))
    whole["mark"][owner[nearest_last]] = np.where(is_on[:, None], centres, parts["mark"])[nearest_last]
    return whole


def _described(hotspot: np.void) -> dict[str, Any]:
    x, y = hotspot["mark"].tolist()
    return {
        "x_um": round(x / 1000, 4),
        "y_um": round(y / 1000, 4),
        "class": CLASSES[hotspot["class"]],
        "probability": round(float(hotspot["peak"]), 3),
        "stage": STAGES[hotspot["blame"].argmax()],
        "box_um": Box(*hotspot["low"], *hotspot["high"]).grown(CELL_NM / 2).um,
    }
