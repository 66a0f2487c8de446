"""Fine-tuning the risk network's head on labelled layouts, beside the twin's tiles lest it forget them."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from fabinspect.bundle.network import Network
from fabinspect.errors import InputError
from fabinspect.inspectors.layout import files, hotspots
from fabinspect.inspectors.layout.fields import risk_fields
from fabinspect.inspectors.layout.geometry import Layer
from fabinspect.inspectors.layout.grid import HALO_CELLS, HALO_NM
from fabinspect.inspectors.layout.labels import MATCH_NM
from fabinspect.inspectors.layout.maps import CELL_NM, PIXEL_NM
from fabinspect.inspectors.layout.raster import rasterise
from fabinspect.inspectors.layout.reading import Box
from fabinspect.inspectors.layout.scan import Scan
from fabinspect.inspectors.layout.scoring import Scorer
from fabinspect.inspectors.layout.settings import CLASSES, Settings
from fabinspect.inspectors.layout.survey import Survey
from fabinspect_training.draft import Graph
from fabinspect_training.labels import Sample
from fabinspect_training.layout import risk
from fabinspect_training.layout.fitting import fit, turned
from fabinspect_training.layout.labelled import Label, labels_of
from fabinspect_training.layout.recipe import Training

WINDOW_CELLS = 16
JITTER_NM = 48
VIEWS = 4  # of each place, each at another phase of the grid
MAX_PLACES = 100  # of a layout: its labels, as many of the twin's own hotspots, and as many at random
ON_LABEL_NM = 20
BATCH = 24
RATE = 0.01


class Known(NamedTuple):
    survey: Survey
    labels: list[Label]


def read(sample: Sample, settings: Settings) -> Known:
    """Done before any simulation, so that a bad row costs no wait."""
    labels = labels_of(sample)
    try:
        submission = files.read(sample.file, sample.columns)
        layer = Layer(submission.layout, submission.cell, submission.layer)
        survey = Survey(layer, submission.window, settings.process, settings.tone)
        list(survey.run())
    except InputError as error:
        raise InputError(f"{sample.where}: {error}") from None
    for x, y, kind in labels:
        if not survey.window.within(Box(x, y, x, y).grown(1)).area:
            raise InputError(
                f"{sample.where}: the {kind} at ({x / 1000:g}, {y / 1000:g}) um lies outside what is "
                f"inspected, {survey.window.um} um"
            )
    return Known(survey, labels)


def windows(
    layouts: Sequence[Known], graph: Graph, settings: Settings, rng: np.random.Generator
) -> list[Tensor]:
    """Pixel fields, cell fields, cells on a label, and cells known to be sound, each with a row a window."""
    model = graph.model.SerializeToString()
    scorer = Scorer(Network(model, "cpu"), model, settings)
    rows = []
    for known in layouts:
        scan = Scan(known.survey, scorer)
        list(scan.run())
        alarms = [
            (h["x_um"] * 1000, h["y_um"] * 1000)
            for h in hotspots.merged(scan.fragments, known.survey.grid)[0]
        ]
        labelled = [label[:2] for label in known.labels]
        anywhere = rng.uniform(known.survey.window[:2], known.survey.window[2:], (max(len(labelled), 4), 2))
        for places in (labelled, alarms, anywhere.tolist()):
            views = np.repeat(rng.permutation(places)[:MAX_PLACES], VIEWS, axis=0)
            views += rng.uniform(-JITTER_NM, JITTER_NM, views.shape)
            rows += [_window(known, scorer, x, y) for x, y in views]
    return [torch.from_numpy(np.stack(column)).half() for column in zip(*rows, strict=True)]


def _window(known: Known, scorer: Scorer, x_nm: float, y_nm: float) -> tuple[np.ndarray, ...]:
    core = Box(x_nm, y_nm, x_nm, y_nm).grown(WINDOW_CELLS * CELL_NM / 2)
    whole = core.grown(HALO_NM)
    side = round(whole.width / PIXEL_NM)
    cover = rasterise(known.survey.edges_in(whole), whole[:2], (PIXEL_NM, PIXEL_NM), (side, side))
    density = known.survey.density_at(x_nm, y_nm)

    # A label is a point. The rest of a hotspot that holds one may fail too, so it is not called sound.
    margin = HALO_CELLS - 4
    y, x = (np.mgrid[-margin : WINDOW_CELLS + margin, -margin : WINDOW_CELLS + margin] + 0.5) * CELL_NM
    y, x = y + core.bottom, x + core.left
    is_hot = scorer.risk(cover, density, HALO_CELLS - margin)[:, -1] >= scorer.settings.hotspot_probability
    distance = np.full(is_hot.shape, np.inf)
    for label in known.labels:
        if max(abs(label.x_nm - x_nm), abs(label.y_nm - y_nm)) < whole.width:
            nearest = distance[CLASSES.index(label.kind)]
            np.minimum(nearest, np.hypot(x - label.x_nm, y - label.y_nm), out=nearest)
    unsure = distance <= MATCH_NM
    for index, hot in enumerate(is_hot):
        pieces = cv2.connectedComponents(hot.astype(np.uint8))[1]
        unsure[index] |= hot & np.isin(pieces, pieces[unsure[index]])
    left, bottom, right, top = known.survey.window
    sound = ~unsure & (left < x) & (x < right) & (bottom < y) & (y < top)
    inner = np.s_[:, margin:-margin, margin:-margin]
    fields = risk_fields(cover, density, scorer.settings.process, HALO_CELLS)
    return *fields, (distance <= ON_LABEL_NM)[inner], sound[inner]


def adapt(
    net: risk.RiskNet,
    seen: Sequence[Tensor],
    twin: Sequence[Tensor],
    training: Training,
    rng: np.random.Generator,
) -> None:
    net.fine.requires_grad_(False)
    twin_loss = risk.twin_loss(net, twin, training, rng)

    def loss() -> Tensor:
        chosen = rng.integers(len(seen[0]), size=BATCH)
        pixels, cells, on_label, sound = turned([column[chosen] for column in seen], rng)
        logits = net.logits(pixels, cells, training.precision)[:, :, -1]
        missed, false = softplus(-logits) * on_label, softplus(logits) * sound
        return twin_loss() + (missed + false).sum() / BATCH / 4

    fit(net, loss, training.label_steps, RATE, "Labelled layouts")
