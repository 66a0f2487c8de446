"""Fine-tuning the risk network's head on labelled layouts, beside the twin's tiles lest it forget them."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from fabinspect.arrays import Array
from fabinspect.bundle.network import Network
from fabinspect.errors import InputError, located
from fabinspect.inspectors.layout import files
from fabinspect.inspectors.layout.geometry.box import Box
from fabinspect.inspectors.layout.geometry.layer import Layer
from fabinspect.inspectors.layout.labels import MATCH_NM
from fabinspect.inspectors.layout.maps import CELL_NM, PIXEL_NM
from fabinspect.inspectors.layout.networks.failure_risk import probabilities
from fabinspect.inspectors.layout.networks.inputs import risk_fields
from fabinspect.inspectors.layout.scan import hotspots
from fabinspect.inspectors.layout.scan.grid import HALO_CELLS, HALO_NM
from fabinspect.inspectors.layout.scan.survey import Survey
from fabinspect.inspectors.layout.scan.whole_layout import Scan
from fabinspect.inspectors.layout.settings import CLASSES, Settings
from fabinspect_training.draft import Graph
from fabinspect_training.labels import Sample
from fabinspect_training.layout.adaptation.marks import MarkedHotspot, marks_of
from fabinspect_training.layout.networks import risk_net
from fabinspect_training.layout.networks.training_loop import fit, turned
from fabinspect_training.layout.recipe import Training

WINDOW_CELLS = 16
JITTER_NM = 48
VIEWS = 4  # of each place, each at another phase of the grid
MAX_PLACES = 100  # of a layout: its marks, as many of the twin's own hotspots, and as many at random
ON_MARK_NM = 20
BATCH = 24
RATE = 0.01


class MarkedLayout(NamedTuple):
    survey: Survey
    marks: list[MarkedHotspot]


def read(sample: Sample, settings: Settings) -> MarkedLayout:
    """Done before any simulation, so that a bad row costs no wait."""
    marks = marks_of(sample)
    with located(sample.where):
        submission = files.read(sample.file, sample.columns)
        layer = Layer(submission.layout, submission.cell, submission.layer)
        survey = Survey.whole(layer, submission.window, settings)
        for x, y, class_name in marks:
            if not survey.window.within(Box.around(x, y, 2)).area:
                raise InputError(
                    f"the {class_name} at ({x / 1000:g}, {y / 1000:g}) um lies outside what is inspected, "
                    f"{survey.window.um} um"
                )
    return MarkedLayout(survey, marks)


def windows(
    layouts: Sequence[MarkedLayout], graph: Graph, settings: Settings, rng: np.random.Generator
) -> list[Tensor]:
    """Pixel fields, cell fields, cells on a mark, and cells known to be sound, each with a row a window."""
    network = graph.network()
    rows = []
    for layout in layouts:
        scan = Scan(layout.survey, network, settings)
        list(scan.run())
        alarms = [
            (h["x_um"] * 1000, h["y_um"] * 1000)
            for h in hotspots.merged(scan.fragments, layout.survey.grid)[0]
        ]
        marked = [mark[:2] for mark in layout.marks]
        anywhere = rng.uniform(layout.survey.window[:2], layout.survey.window[2:], (max(len(marked), 4), 2))
        for places in (marked, alarms, anywhere.tolist()):
            views = np.repeat(rng.permutation(places)[:MAX_PLACES], VIEWS, axis=0)
            views += rng.uniform(-JITTER_NM, JITTER_NM, views.shape)
            rows += [_window(layout, network, settings, x, y) for x, y in views]
    return [torch.from_numpy(np.stack(column)).half() for column in zip(*rows, strict=True)]


def _window(
    layout: MarkedLayout, network: Network, settings: Settings, x_nm: float, y_nm: float
) -> tuple[Array, ...]:
    core = Box.around(x_nm, y_nm, WINDOW_CELLS * CELL_NM)
    whole = core.grown(HALO_NM)
    cover, density = layout.survey.raster(whole, PIXEL_NM)

    # A mark is a point. The rest of a hotspot that holds one may fail too, so it is not called sound.
    margin = HALO_CELLS - 4
    y, x = (np.mgrid[-margin : WINDOW_CELLS + margin, -margin : WINDOW_CELLS + margin] + 0.5) * CELL_NM
    y, x = y + core.bottom, x + core.left
    is_hot = (
        probabilities(network, settings, cover, density, HALO_CELLS - margin)[:, -1]
        >= settings.hotspot_probability
    )
    distance = np.full(is_hot.shape, np.inf)
    for mark in layout.marks:
        if max(abs(mark.x_nm - x_nm), abs(mark.y_nm - y_nm)) < whole.width:
            nearest = distance[CLASSES.index(mark.class_name)]
            np.minimum(nearest, np.hypot(x - mark.x_nm, y - mark.y_nm), out=nearest)
    unsure = distance <= MATCH_NM
    for index, hot in enumerate(is_hot):
        pieces = cv2.connectedComponents(hot.astype(np.uint8))[1]
        unsure[index] |= hot & np.isin(pieces, pieces[unsure[index]])
    left, bottom, right, top = layout.survey.window
    sound = ~unsure & (left < x) & (x < right) & (bottom < y) & (y < top)
    inner = np.s_[:, margin:-margin, margin:-margin]
    fields = risk_fields(cover, density, settings.process, HALO_CELLS)
    return *fields, (distance <= ON_MARK_NM)[inner], sound[inner]


def adapt(
    net: risk_net.RiskNet,
    seen: Sequence[Tensor],
    twin: Sequence[Tensor],
    training: Training,
    rng: np.random.Generator,
) -> None:
    net.fine.requires_grad_(False)
    twin_loss = risk_net.twin_loss(net, twin, training, rng)

    def loss() -> Tensor:
        chosen = rng.integers(len(seen[0]), size=BATCH)
        pixels, cells, on_mark, sound = turned([column[chosen] for column in seen], rng)
        logits = net.logits(pixels, cells, training.in_bfloat16)[:, :, -1]
        missed, false = softplus(-logits) * on_mark, softplus(logits) * sound
        return twin_loss() + (missed + false).sum() / BATCH / 4

    fit(net, loss, training.label_steps, RATE, "Labelled layouts")
