"""Layouts: a new tile and whole layouts, against the twin and the paper's U-Net."""

import resource
from pathlib import Path

import klayout.db as db
import numpy as np

from fabinspect.inspectors.layout.closeup import predict
from fabinspect.inspectors.layout.geometry import outline, write
from fabinspect.inspectors.layout.grid import HALO_CELLS
from fabinspect.inspectors.layout.maps import PIXEL_NM, TILE_NM
from fabinspect.inspectors.layout.raster import rasterise
from fabinspect.inspectors.layout.simulator import grating
from fabinspect.inspectors.layout.twin.chain import solve
from fabinspect.inspectors.layout.twin.variation import failure_rates
from fabinspect_training.export import from_torch
from fabinspect_training.layout.build import served
from fabinspect_training.layout.imaging import OUTPUTS
from fabinspect_training.layout.paper.network import PaperNet
from tests.benchmarks.measure import Row, seconds
from tests.inspectors.layout.layouts import inspect, shipped

SRAM = Path(__file__).parents[3] / "shared/data/layout/layouts/srambank_32b.gds"
PAPER_WIDTH = 16  # a quarter of the usual U-Net's, so a sixteenth of its work


def rows():
    inspector, rng = shipped().inspector, np.random.default_rng(0)
    process = inspector.settings.process
    strokes, _ = grating(rng, 6, size_nm=2000)
    edges = outline(strokes)

    def drawn():
        return rasterise(edges, (600, 600), (1, 1), (TILE_NM, TILE_NM))

    def risk_and_image():
        side = TILE_NM // PIXEL_NM + 8 * HALO_CELLS
        inspector.scorer.risk(
            rasterise(edges, (280, 280), (PIXEL_NM, PIXEL_NM), (side, side)), 0.3, HALO_CELLS
        )
        predict(inspector.image_network, inspector.settings, drawn(), 0.3)

    ours_s = seconds(risk_and_image)
    twin_s = seconds(lambda: failure_rates(solve(drawn(), 0.3, process), rng))
    case = f"layout: risk, image, interval and Grad-CAM of a new {TILE_NM} nm tile, inputs included"
    yield Row(case, ours_s, "our twin, 64 draws", twin_s)

    maps = solve(drawn(), 0.3, process).physics_maps()[None]
    unet = served(from_torch(PaperNet(PAPER_WIDTH), {"physics": maps}, OUTPUTS))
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

    if SRAM.exists():
        whole_s = seconds(lambda: shipped().inspect(SRAM, {"layer": "19/0"}), warm=False)
        tiles = 9.612 * 77.8 / (TILE_NM / 1000) ** 2
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # with torch and the U-Net in it
        yield Row(
            "layout: metal 1 of srambank_32b.gds, one core", whole_s, baseline, paper_s * tiles, peak_mb
        )
