"""Correcting the bridges' templates from labelled defects, as far as the labels warrant."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fabinspect.arrays import Array
from fabinspect.errors import InputError, located
from fabinspect.inspectors.frames.defects import BRIDGES
from fabinspect.inspectors.frames.files import read_scan
from fabinspect.inspectors.frames.scan.condition import Gauge
from fabinspect.inspectors.frames.scan.matching import Match
from fabinspect.inspectors.frames.scan.window import Window
from fabinspect.inspectors.frames.settings import Tool, Widths
from fabinspect.parallel import in_parallel
from fabinspect_training.frames.truth import MarkedDefect, marks_of
from fabinspect_training.labels import Sample

# How wrong the recipe's strength and phase may be, and the odds of each before any label is seen.
DOUBTS = {0.0: 0.7, 0.1: 0.15, 0.3: 0.1, 1.0: 0.04, 3.0: 0.01}
SHAPE_DOUBT = 0.15  # of that doubt, for what no phase explains
SNAP_SCORE, SNAP_CELLS = 4, 2  # a label moves to a clear peak this near
ALIKE = 0.99  # a correlation of two templates


class Sighting(NamedTuple):
    label: MarkedDefect
    response: Array  # of the bank
    covariance: Array
    shift: Array  # of its template, by the tool's state in that scan; inspection adds it again


def learn(gauge: Gauge, samples: Sequence[Sample], tool: Tool, widths: Widths) -> tuple[Array, list[str]]:
    templates = gauge.templates
    labelled = [
        sample for sample in samples if any(label.class_ in BRIDGES for label in marks_of(sample, tool))
    ]
    per_scan = in_parallel(partial(_sightings, tool, gauge), labelled, "Measuring labelled bridges")
    sightings = [sighting for each in per_scan for sighting in each]
    learned, notes = templates.copy(), []
    if not sightings and any(marks_of(sample, tool) for sample in samples):
        notes.append(f"No label has the class {' or '.join(BRIDGES)}, so the templates are the recipe's.")
    for index, class_ in enumerate(BRIDGES):
        if seen := [sighting for sighting in sightings if sighting.label.class_ == class_]:
            learned[index] = _posterior(templates, index, seen, widths)
            change = np.linalg.norm(learned[index] - templates[index]) / np.linalg.norm(templates[index])
            notes.append(f"The template of a {class_} moved by {change:.0%}, from {len(seen)} labelled.")
    return learned, notes


def likeness_note(templates: Array) -> list[str]:
    parallel, perpendicular = (each / np.linalg.norm(each) for each in templates[: len(BRIDGES)])
    if parallel @ perpendicular < ALIKE:
        return []
    return [
        "With these optics the two shapes of bridge look alike, so a bridge's class is a guess and its width "
        "less sure: see each defect's shape_probability. Defocus tells them apart."
    ]


def _sightings(tool: Tool, gauge: Gauge, sample: Sample) -> list[Sighting]:
    """Each labelled bridge, in the look that knows it best."""
    waiting = [label for label in marks_of(sample, tool) if label.class_ in BRIDGES]
    window, binning, sightings = Window(tool), tool.optics.binning, []

    def along_cell(label: MarkedDefect) -> float:
        return window.heading.to_scan(label.x_px, label.y_px)[0] / binning

    def collect(before_cell: float) -> None:
        match = Match(window.mosaic(), gauge)
        mosaic, peaks = match.mosaic, match.peaks(SNAP_SCORE)
        for label in [each for each in waiting if along_cell(each) < before_cell]:
            waiting.remove(label)
            down, right = mosaic.to_cells(*window.heading.to_scan(label.x_px, label.y_px), binning)
            if not (-1 < down < len(mosaic.wafer) and -1 < right < len(mosaic.views)):
                raise InputError(f"the bridge at x {label.x_px:g}, y {label.y_px:g} px is outside the scan")
            near = np.hypot(peaks.down - down, peaks.right - right) < SNAP_CELLS
            response = match.responses_at(np.array([down]), np.array([right]))[0]
            if near.any():
                response = peaks.responses[np.argmax(peaks.score * near)]
            covariance = match.covariance[np.clip(round(right), 0, len(mosaic.views) - 1)]
            shift = (match.condition.templates - gauge.templates)[BRIDGES.index(str(label.class_))]
            sightings.append(Sighting(label, response / mosaic.gain, covariance, shift))

    with located(sample.where):
        for _ in window.follow(read_scan(sample.file)):
            if any(along_cell(label) < window.passed for label in waiting):
                collect(window.passed)
        collect(np.inf)
    return sightings


def _posterior(templates: Array, index: int, seen: Sequence[Sighting], widths: Widths) -> Array:
    """The mean template under response = width * template + noise, averaged over `DOUBTS` by evidence."""
    usual = templates[index]
    precision, pull = np.zeros((len(usual),) * 2), np.zeros(len(usual))
    for label, response, covariance, shift in seen:
        width_nm = label.width_nm or widths.median_nm
        width_sigma = 0.03 if label.width_nm else widths.log_sigma
        weight = np.linalg.inv(covariance + width_sigma**2 * np.outer(response, response))
        precision += width_nm**2 * weight
        pull += width_nm * weight @ (response - width_nm * (usual + shift))
    phases = templates[len(BRIDGES) :]
    freedom = 2 * phases.T @ phases / len(phases) + SHAPE_DOUBT**2 * (usual @ usual) * np.eye(len(usual))
    freedom *= (usual @ usual) / (templates[0] @ templates[0])
    shifts, log_odds = [], []
    for doubt, odds in DOUBTS.items():
        growth = np.eye(len(usual)) + doubt**2 * freedom @ precision
        shifts.append(np.linalg.solve(growth, doubt**2 * freedom @ pull))
        log_odds.append(np.log(odds) + (pull @ shifts[-1] - np.linalg.slogdet(growth)[1]) / 2)
    return np.asarray(usual + np.average(shifts, axis=0, weights=np.exp(np.array(log_odds) - max(log_odds))))
