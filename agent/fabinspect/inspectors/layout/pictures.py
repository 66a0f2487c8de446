"""The risk map over the layout, a gallery of hotspots, and the marker file."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from fabinspect.inspection import Outcome
from fabinspect.inspectors.layout.marker_file import lyrdb

MARKERS = {"bridge": ("o", "#0072b2"), "pinch": ("s", "#009e73"), "void": ("D", "#cc79a7")}
MAX_MARKED = 300  # of a class; more would hide the map


def draw(outcome: Outcome) -> Mapping[str, Figure]:
    figures = {}
    if "overview" in outcome.evidence:
        figures["Risk map"] = _risk_map(outcome.findings, outcome.evidence)
    if closeups := outcome.evidence.get("closeups"):
        title = "Hotspots" if outcome.findings["hotspots"] else "The riskiest place"
        figures[title] = _gallery(closeups, outcome.evidence["coverage"])
    return figures


def attachments(outcome: Outcome) -> Mapping[str, bytes]:
    return {".lyrdb": lyrdb(outcome.findings)} if "hotspots" in outcome.findings else {}


def _risk_map(findings: Mapping[str, Any], evidence: Mapping[str, Any]) -> Figure:
    drawn, risk = np.asarray(evidence["overview"]) / 255
    left, bottom = evidence["window_um"][:2]
    height, width = np.array(risk.shape) * evidence["overview_pixel_um"]
    place: dict[str, Any] = {"origin": "lower", "extent": (left, left + width, bottom, bottom + height)}
    figure = Figure(figsize=(8, float(np.clip(6.5 * height / width + 1.2, 3, 9))), layout="constrained")
    axes = figure.subplots()
    axes.imshow(drawn, cmap="Greys", vmin=0, vmax=2.2, **place)
    shown = axes.imshow(
        risk, cmap="YlOrRd", vmin=0, vmax=1, alpha=np.minimum(5 * risk, 1), interpolation="nearest", **place
    )
    figure.colorbar(shown, label="probability of failure in one imprint", shrink=0.8)
    for name, (marker, colour) in MARKERS.items():
        if spots := [(h["x_um"], h["y_um"]) for h in findings["hotspots"] if h["class"] == name][:MAX_MARKED]:
            label = f"{name} ({findings['counts'][name]:,})"
            axes.plot(
                *np.transpose(spots), marker, markersize=10, color=colour, fillstyle="none", label=label
            )
    for count, (x0, y0, x1, y1) in enumerate(findings["unfamiliar_um"][:MAX_MARKED]):
        label = "" if count else "not judged"
        axes.add_patch(
            Rectangle((x0, y0), x1 - x0, y1 - y0, fill=False, hatch="//", color="#7b3294", label=label)
        )
    if slivers := findings["slivers_um"][:MAX_MARKED]:
        centres = np.reshape(slivers, (-1, 2, 2)).mean(axis=1)
        axes.plot(*centres.T, "x", markersize=8, color="#7b3294", label="sliver")
    if findings["hotspots"] or findings["unfamiliar_um"] or slivers:
        figure.legend(loc="outside lower center", ncols=5, frameon=False)
    title = f"{findings['top_cell']}, layer {findings['layer']}: {findings['scanned_fraction']:.1%} scanned"
    axes.set_title(title, parse_math=False)
    axes.set(xlabel="x (µm)", ylabel="y (µm)")
    return figure


def _gallery(closeups: Sequence[Mapping[str, Any]], coverage: float) -> Figure:
    rows = (
        ("image", "virtual SEM", "gray", 255),
        ("interval", f"width of {coverage:.0%} interval", "viridis", 128),
        ("attribution", "Grad-CAM", "magma", 255),
    )
    figure = Figure(figsize=(max(2.1 * len(closeups) + 0.3, 3.4), 7.2), layout="constrained")
    panels = figure.subplots(len(rows), len(closeups), squeeze=False)
    for column, closeup in zip(panels.T, closeups, strict=True):
        for axes, (key, _, colours, most) in zip(column, rows, strict=True):
            axes.imshow(closeup[key], cmap=colours, vmin=0, vmax=most, origin="lower")
            if np.ptp(closeup["drawn"]) > 127:
                axes.contour(closeup["drawn"], [127.5], colors="#56b4e9", linewidths=0.6)
            axes.set(xticks=[], yticks=[])
        heading = (
            "{class} {probability:.2f}, from {stage}\n".format_map(closeup) if "class" in closeup else ""
        )
        column[0].set_title(f"{heading}({closeup['x_um']:.3f}, {closeup['y_um']:.3f}) µm", fontsize=9)
    for axes, row in zip(panels[:, 0], rows, strict=True):
        axes.set_ylabel(row[1])
    figure.supxlabel(f"{closeups[0]['width_nm']} nm across; the blue outline is as drawn", fontsize=9)
    return figure
