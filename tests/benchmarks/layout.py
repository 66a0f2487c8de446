"""Layouts: a new tile and whole layouts, against the twin and the paper's U-Net."""

from pathlib import Path

import klayout.db as db
import numpy as np

from fabinspect.inspectors.layout.geometry.box import Box
from fabinspect.inspectors.layout.geometry.raster import rasterise
from fabinspect.inspectors.layout.geometry.strokes import outline, write
from fabinspect.inspectors.layout.maps import CELL_NM, PIXEL_NM, TILE_NM
from fabinspect.inspectors.layout.networks.failure_risk import probabilities
from fabinspect.inspectors.layout.networks.virtual_sem import predict
from fabinspect.inspectors.layout.scan.grid import HALO_CELLS, HALO_NM
from fabinspect.inspectors.layout.simulator import grating
from fabinspect.inspectors.layout.twin.chain import solve
from fabinspect.inspectors.layout.twin.variation import failure_rates
from fabinspect_training.export import from_text, from_torch
from fabinspect_training.layout.networks.image_training import OUTPUTS
from fabinspect_training.layout.networks.risk_net import RiskNet
from fabinspect_training.layout.paper.network import PaperNet
from tests.benchmarks.measure import Row, seconds
from tests.inspectors.layout.layouts import array_of, inspect, saved, shipped

SRAM = Path(__file__).parents[3] / "shared/data/layout/layouts/srambank_32b.gds"
PAPER_WIDTH = 16  # a quarter of the usual U-Net's, so a sixteenth of its work


def floor_s(area_um2):
    """Its first two layers answer for four places in each cell, and the others for one."""
    kernels = [p.numel() for p in RiskNet().parameters() if p.ndim == 4]
    multiplications = (4 * sum(kernels[:2]) + sum(kernels[2:])) * area_um2 * (1000 / CELL_NM) ** 2
    square = np.ones((1024, 1024), np.float32)
    text = "f (float[1024,1024] x) => (float[1024,1024] y) { y = MatMul(x, w) }"
    product = from_text(text, {"w": square}, [square]).network()
    return multiplications / len(square) ** 3 * seconds(lambda: product(square), budget_s=0.3)


def rows():
    inspector, rng = shipped().inspector, np.random.default_rng(0)
    process = inspector.settings.process
    strokes, _ = grating(rng, 6, size_nm=2000)
    edges = outline(strokes)

    tile = Box.around(904, 904, TILE_NM)

    def drawn():
        return rasterise(edges, tile, (TILE_NM, TILE_NM))

    def risk_and_image():
        side = (TILE_NM + 2 * HALO_NM) // PIXEL_NM
        cover = rasterise(edges, tile.grown(HALO_NM), (side, side))
        probabilities(inspector.risk_network, inspector.settings, cover, 0.3, HALO_CELLS)
        predict(inspector.image_network, inspector.settings, drawn(), 0.3)

    ours_s = seconds(risk_and_image)
    twin_s = seconds(lambda: failure_rates(solve(drawn(), 0.3, process), rng))
    case = f"layout: risk, image, interval and Grad-CAM of a new {TILE_NM} nm tile, inputs included"
    yield Row(case, ours_s, "our twin, 64 draws", twin_s)

    maps = solve(drawn(), 0.3, process).physics_maps()[None]
    unet = from_torch(PaperNet(PAPER_WIDTH), {"physics": maps}, OUTPUTS).network()
    paper_s = seconds(lambda: unet(solve(drawn(), 0.3, process).physics_maps()[None]))
    yield Row(case, ours_s, f"the paper's U-Net at width {PAPER_WIDTH}, with its twin", paper_s)

    layout = db.Layout()
    layout.read_bytes(write(strokes, "TOP"))
    region = db.Region(layout.top_cell().begin_shapes_rec(0)).merged()
    klayout_s = seconds(lambda: region.rasterize(db.Point(6000, 6000), db.Vector(10, 10), TILE_NM, TILE_NM))
    yield Row("layout: rasterising a tile at 1 nm", seconds(drawn, budget_s=0.2), "KLayout", klayout_s)

    baseline = "the paper's way, its tile's time by the number of tiles"
    for size_um in (6, 19):
        content = write(grating(rng, size_um**2, size_nm=size_um * 1000)[0], "TOP")
        tiles = (size_um * 1000 / TILE_NM) ** 2
        whole_s = seconds(lambda content=content: inspect(content))
        yield Row(
            f"layout: {size_um**2} um2 with no two tiles alike, one core", whole_s, baseline, paper_s * tiles
        )

    floor = "floor: one look's multiplications, at the rate of a float32 matrix product"
    yield Row(
        f"layout: {size_um**2} um2 with no two tiles alike, one core", whole_s, floor, floor_s(size_um**2)
    )

    for side in (40, 126, 400):
        content = saved(array_of([(0, 0, 70, 70)], (430, 370), (side, side)))
        yield Row(
            f"layout: an array of {side**2:,} contacts",
            seconds(lambda content=content: inspect(content), warm=False),
        )

    if SRAM.exists():
        whole_s = seconds(lambda: shipped().inspect(SRAM, {"layer": "19/0"}), warm=False)
        tiles = 9.612 * 77.8 / (TILE_NM / 1000) ** 2
        yield Row("layout: metal 1 of srambank_32b.gds, one core", whole_s, baseline, paper_s * tiles)
