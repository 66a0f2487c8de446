"""The first pass over a layout: its merged area, its slivers, and the density that backscatter sees."""

from collections.abc import Iterator
from itertools import islice, product
from math import ceil

import numpy as np

from fabinspect.arrays import Map
from fabinspect.errors import InputError
from fabinspect.inspectors.layout.geometry.box import Box
from fabinspect.inspectors.layout.geometry.edges import Edges, area_nm2
from fabinspect.inspectors.layout.geometry.layer import MAX_LISTED_BOXES, Layer, Patch
from fabinspect.inspectors.layout.geometry.raster import rasterise
from fabinspect.inspectors.layout.maps import as_map
from fabinspect.inspectors.layout.scan.grid import BLOCK, HALO_NM, RIM_NM, Grid, Index
from fabinspect.inspectors.layout.settings import Settings

MAX_SHAPES = 50_000_000  # with hierarchy and arrays expanded
MAX_BLOCKS = 200_000  # that hold shapes: about 50 mm2
KEPT_EDGES = 8_000_000  # for the scan, which merges the rest again
EDGES_A_PAUSE = 500_000  # about a second's work
EDGES_A_BLOCK = 400  # what a block costs even when it has none
BACKSCATTER_SIGMAS = 3


class Survey:
    """All that it returns describes the final resist, whichever tone the layer is drawn in."""

    def __init__(self, layer: Layer, region: Box | None, settings: Settings) -> None:
        self.layer = layer
        self.window = layer.extent.grown(RIM_NM).within(region or layer.extent.grown(RIM_NM))
        self._range_nm = settings.process.exposure.backscatter_range_um * 1000
        self._context = self.window.grown(BACKSCATTER_SIGMAS * self._range_nm)
        self._inverted = settings.tone == "spaces"
        self._check_size()
        self.grid = Grid.over(layer)
        self.blocks: list[Index] = []  # in the window, in the order of the scan
        self.is_whole = False
        self.slivers: list[Box] = []
        self._occupied: set[Index] = set()
        self._covers: dict[Index, Map] = {}  # a pixel a tile
        self._resist_nm2: dict[Index, float] = {}
        self._edges: dict[Index, Edges] = {}
        self._kept = self._work = 0
        self._blocks_nm2 = self._sampled_nm2 = self._sampled_resist_nm2 = 0.0

    @classmethod
    def whole(cls, layer: Layer, region: Box | None, settings: Settings) -> "Survey":
        survey = cls(layer, region, settings)
        list(survey.run())
        return survey

    def run(self) -> Iterator[float]:
        """Pause now and then, with the share done. A scan can begin at the first pause."""
        found = list(
            islice(self.grid.blocks(self.layer, self._context, even_empty=self._inverted), MAX_BLOCKS + 1)
        )
        if len(found) > MAX_BLOCKS:
            raise InputError(
                "the layer's shapes spread over more than about 50 mm2: give a `region` (--region)"
            )
        self._occupied = set(found)
        self.blocks = [index for index in found if self.grid.block(index).within(self.window).area]
        self._blocks_nm2 = sum(self._part(index).area for index in self.blocks)
        # In random order, so that a survey that is stopped has a fair sample.
        for done, position in enumerate(np.random.default_rng(0).permutation(len(self.blocks))):
            if self._work > EDGES_A_PAUSE:
                yield done / len(self.blocks)
                self._work = 0
            block = self.blocks[position]
            self._cover(block)
            self._sampled_nm2 += self._part(block).area
            self._sampled_resist_nm2 += self._resist_nm2[block]
        self.is_whole = True

    @property
    def resist_nm2(self) -> float:
        """Exact once the survey is whole, and scaled up from the blocks seen until then."""
        return self._sampled_resist_nm2 * self._blocks_nm2 / max(self._sampled_nm2, 1e-9)

    @property
    def drawn_area_um2(self) -> float:
        whole_nm2 = self.window.within(self.layer.extent).area
        return (whole_nm2 - self.resist_nm2 if self._inverted else self.resist_nm2) / 1e6

    def edges(self, block: Index) -> Edges:
        if block in self._edges:
            return self._edges[block]
        return self._patch(block).edges

    def raster(self, window: Box, pixel_nm: int) -> tuple[Map, float]:
        """Of any place, with the long-range density at its centre."""
        edges = self.layer.patch(window, inverted=self._inverted).edges
        shape = round(window.height / pixel_nm), round(window.width / pixel_nm)
        centre = (window.left + window.right) / 2, (window.bottom + window.top) / 2
        return rasterise(edges, window, shape), self.density_at(*centre)

    def density(self, block: Index) -> Map:
        """Around each tile of a block, by row and column."""
        reach = ceil(BACKSCATTER_SIGMAS * self._range_nm / (BLOCK * min(self.grid.step)))
        side = 2 * reach + 1
        around = np.zeros((side, BLOCK, side, BLOCK))
        for row, column in product(range(side), repeat=2):
            around[row, :, column] = self._cover((block[0] + column - reach, block[1] + row - reach))
        apart = np.arange(side * BLOCK) - reach * BLOCK - np.arange(BLOCK)[:, None]
        along_x, along_y = (np.exp(-((apart * step / self._range_nm) ** 2) / 2) for step in self.grid.step)
        weighted = along_y @ around.reshape(side * BLOCK, -1) @ along_x.T
        return as_map(weighted / np.outer(along_y.sum(axis=1), along_x.sum(axis=1)))

    def density_at(self, x_nm: float, y_nm: float) -> float:
        column, row = self.grid.tile_at(x_nm, y_nm)
        return float(self.density((column // BLOCK, row // BLOCK))[row % BLOCK, column % BLOCK])

    def _cover(self, block: Index) -> Map | float:
        """A block is merged when its turn comes, or sooner if the density of a neighbour needs it."""
        if block in self._occupied and block not in self._covers:
            part = self._part(block)
            edges, slivers = self._patch(block, checked=self.grid.block(block).within(self.window))
            self.slivers += slivers[: MAX_LISTED_BOXES - len(self.slivers)]
            self._covers[block] = rasterise(edges, self.grid.block(block), (BLOCK, BLOCK))
            self._resist_nm2[block] = area_nm2(edges, part)
            self._work += len(edges) + EDGES_A_BLOCK
            if part.area and self._kept + len(edges) <= KEPT_EDGES:
                self._edges[block] = edges
                self._kept += len(edges)
        return self._covers.get(block, 0)

    def _patch(self, block: Index, checked: Box | None = None) -> Patch:
        window = self.grid.block(block).grown(HALO_NM + RIM_NM)
        return self.layer.patch(window, inverted=self._inverted, checked=checked)

    def _part(self, block: Index) -> Box:
        return self.grid.block(block).within(self.window).within(self.layer.extent)

    def _check_size(self) -> None:
        layer = self.layer
        if not self.window.within(layer.extent).area:
            raise self.nothing_drawn()
        shapes = layer.shapes * self._context.within(layer.extent).area / layer.extent.area
        if shapes > MAX_SHAPES:
            raise InputError(
                f"layer {layer.name} of {layer.cell} expands to about {shapes:,.0f} shapes, and the limit "
                f"is {MAX_SHAPES:,}: name a smaller cell, or give a `region` (--region)"
            )

    def nothing_drawn(self) -> InputError:
        layer = self.layer
        span = ",".join(f"{um:g}" for um in layer.extent.um)
        return InputError(
            f"layer {layer.name} of {layer.cell} has no area to inspect there; it spans {span} um"
        )
