"""The stitched or inspected image with its defects marked, and a crop of each."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from fabinspect.inspection import Outcome

CERTAIN, LISTED = "#d62728", "#ffb000"
MAX_MARKS = 200
CROP_COLUMNS = 4


def draw(outcome: Outcome) -> dict[str, Figure]:
    evidence, defects = outcome.evidence, outcome.findings.get("defects", [])
    figures = {}
    if "image" in evidence:
        title = "Stitched scan" if "frames" in outcome.findings else "Inspected image"
        figures[title] = _overview(evidence, defects)
    if len(evidence.get("crops", ())):
        figures["Defects"] = _crops(evidence, defects)
    return figures


def _overview(evidence: Mapping[str, Any], defects: list[dict[str, Any]]) -> Figure:
    image, (width, height) = np.asarray(evidence["image"], float), evidence["size_px"]
    figure = Figure(figsize=(9, np.clip(8.2 * height / width, 1.6, 7) + 0.9), layout="constrained")
    axes = figure.subplots()
    low, high = np.quantile(image, [0.005, 0.995])
    margin = (high - low) / 4
    left, top = np.subtract(evidence.get("origin_px", (0, 0)), 0.5)
    extent = (left, left + width, top + height, top)
    aspect = max(1, width / height / 8) / max(
        1, height / width / 4
    )  # a long scan is stretched, to stay visible
    axes.imshow(image, "gray", vmin=low - margin, vmax=high + margin, extent=extent, aspect=aspect)
    for number, defect in enumerate(defects[:MAX_MARKS], 1):
        place, colour = (defect["x_px"], defect["y_px"]), CERTAIN if defect["certain"] else LISTED
        axes.plot(*place, "o", markersize=20, markerfacecolor="none", markeredgewidth=1.5, color=colour)
        axes.annotate(
            str(number), place, (10, 8), textcoords="offset points", clip_on=True, color=colour, weight="bold"
        )
    axes.set(xlabel="x (px)", ylabel="y (px)", xlim=extent[:2], ylim=extent[2:])
    axes.set_title("Red: certain. Amber: listed." if defects else "Nothing listed", fontsize="medium")
    return figure


def _crops(evidence: Mapping[str, Any], defects: list[dict[str, Any]]) -> Figure:
    crops = np.asarray(evidence["crops"], float)
    rows, views = -(-len(crops) // CROP_COLUMNS), crops.shape[1]
    figure = Figure(figsize=(9, rows * (2.2 / views + 0.6) + 0.3), layout="constrained")
    for number, (crop, defect) in enumerate(zip(crops, defects, strict=False), 1):
        axes = figure.add_subplot(rows, CROP_COLUMNS, number)
        axes.imshow(np.hstack([*np.pad(crop, ((0, 0), (0, 0), (1, 1)), constant_values=np.nan)]), "gray")
        axes.set_axis_off()
        size = f"{defect['width_nm']:.0f} nm, " if "width_nm" in defect else ""
        title = f"{number}. {defect['class'].replace('_', ' ')}\n{size}score {defect['score']:.1f}"
        axes.set_title(title, fontsize="small", color=CERTAIN if defect["certain"] else "black")
    side_px = crops.shape[-1] * evidence["crop_step_px"]
    beside = ", each beside its reference" if views > 1 else ""
    figure.supxlabel(f"Crops of {side_px} px{beside}", fontsize="small")
    return figure
