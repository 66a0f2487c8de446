"""One tile through the risk network. A tile and a scorer hold all that they need to run anywhere."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from fabinspect.bundle.network import Network
from fabinspect.inspectors.layout.fields import CELL_PX, risk_fields
from fabinspect.inspectors.layout.grid import HALO_CELLS
from fabinspect.inspectors.layout.hotspots import Fragments, fragments
from fabinspect.inspectors.layout.maps import Map, as_map, coarsen
from fabinspect.inspectors.layout.settings import Settings

FULL = 240  # a wholly drawn pixel, chosen so that each nm2 of it is a whole number


class Tile(NamedTuple):
    cover: NDArray[np.uint8]  # with its halo
    density: float
    wanted: NDArray[np.bool_]  # by cell: inside the region, and familiar

    @property
    def key(self) -> bytes:
        """The same for tiles that must score the same."""
        digest = hashlib.sha256(self.cover.data)
        digest.update(np.packbits(self.wanted).tobytes() + repr(self.density).encode())
        return digest.digest()


class Scored(NamedTuple):
    fragments: Fragments | None
    peak: float
    peak_cell: tuple[int, int]  # row and column
    thumbnail: NDArray[np.uint8]  # the drawn share, and the risk


@dataclass(frozen=True)
class Scorer:
    network: Network
    model: bytes
    settings: Settings

    def __reduce__(self) -> tuple[Any, ...]:
        """A session cannot travel, so another process makes its own, once."""
        return _arrived, (self.model, self.settings)

    def risk(self, cover: Map, density: float, halo_cells: int) -> Map:
        """The probability of having failed, by class, stage and cell."""
        pixels, cells = risk_fields(cover, density, self.settings.process, halo_cells)
        risk = self.network(pixels[None], cells[None])[0][0]
        if risk[:, -1].max() > self.settings.hotspot_probability / 2:
            # A second look from the far side: a failure is the same there, and the network's slips are not.
            again = self.network(_half_turn(pixels)[None], _half_turn(cells)[None])[0][0]
            risk = (risk + _half_turn(again)) / 2
        return as_map(risk)

    def __call__(self, tile: Tile, thumbnail_cells: int) -> Scored:
        cover = tile.cover * np.float32(1 / FULL)
        ringed = self.risk(cover, tile.density, HALO_CELLS - 1) * np.pad(tile.wanted, 1, "edge")
        worst = ringed[:, -1, 1:-1, 1:-1].max(axis=0)
        row, column = np.unravel_index(worst.argmax(), worst.shape)
        drawn = coarsen(cover, CELL_PX)[HALO_CELLS:-HALO_CELLS, HALO_CELLS:-HALO_CELLS]
        rows, columns = (np.arange(0, size, thumbnail_cells) for size in worst.shape)
        thumbnail = [
            cv2.resize(drawn, (len(columns), len(rows)), interpolation=cv2.INTER_AREA),
            np.maximum.reduceat(np.maximum.reduceat(worst, rows), columns, axis=1),
        ]
        found = fragments(ringed, self.settings.hotspot_probability)
        return Scored(found, float(worst.max()), (int(row), int(column)), as_bytes(np.array(thumbnail)))


def _half_turn(maps: Map) -> Map:
    return as_map(maps[..., ::-1, ::-1])


def as_bytes(shares: np.ndarray) -> NDArray[np.uint8]:
    return np.asarray(np.rint(255 * np.clip(shares, 0, 1)), np.uint8)


@lru_cache(maxsize=2)
def _arrived(model: bytes, settings: Settings) -> Scorer:
    return Scorer(Network(model), model, settings)
