"""A film's pictures: the spectrum against its fit, and each layer against its design."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from fabinspect.inspection import Outcome

MEASURED, FITTED, OUTLIER = "0.6", "tab:blue", "tab:red"
COLOURS = ("tab:blue", "tab:orange", "tab:green")
FEW_ROWS = 30  # drawn as dots
MAX_LABELS = 8


def draw(outcome: Outcome) -> Mapping[str, Figure]:
    if "signal" not in outcome.evidence:
        return {}
    figures = {"Spectrum and residual": _spectrum(outcome)}
    if np.count_nonzero(outcome.findings["sigma_nm"]) > 1:
        return {"Deviation from design": _deviation(outcome), **figures}
    return figures


def _spectrum(outcome: Outcome) -> Figure:
    evidence = outcome.evidence
    signal, residual = np.asarray(evidence["signal"], float), np.asarray(evidence["residual"], float)
    wavelength_nm = np.asarray(evidence["wavelength_nm"])
    x, label = wavelength_nm, "Wavelength (nm)"
    runs = np.split(np.arange(len(x)), np.cumsum(evidence["rows_by_angle"])[:-1])
    if not np.ptp(wavelength_nm):
        x, label = np.repeat(evidence["angles_deg"], evidence["rows_by_angle"]), "Angle (degrees)"
        runs = [np.arange(len(x))]
    names = "NCS" if len(signal) > 1 else ["Reflectance"]
    dot = "o" if len(x) < FEW_ROWS else ""
    figure = Figure(figsize=(9, 2.6 + 1.3 * len(names)), layout="constrained")
    *panels, below = figure.subplots(len(names) + 1, sharex=True)
    for panel, name, colour, measured, missed in zip(panels, names, COLOURS, signal, residual, strict=False):
        for run in runs:
            lines = panel.plot(x[run], measured[run], color=MEASURED, linewidth=2.5, marker=dot)
            lines += panel.plot(x[run], (measured - missed)[run], color=colour, linewidth=0.9)
            below.plot(x[run], missed[run], color=colour, linewidth=0.6, marker=dot)
        panel.set_ylabel(name)
    angles = ", ".join(f"{angle:.4g}" for angle in evidence["angles_deg"][:MAX_LABELS])
    panels[0].set_title(f"At {angles} degrees; residual {outcome.findings['residual']:.4f} rms", loc="left")
    panels[0].legend(
        lines, ["measured", "fitted"], ncols=2, loc="lower right", bbox_to_anchor=(1, 1), frameon=False
    )
    below.axhline(0, color="black", linewidth=0.5)
    below.set(xlabel=label, ylabel="Residual")
    return figure


def _deviation(outcome: Outcome) -> Figure:
    findings = outcome.findings
    deviation_nm = np.asarray(findings["thickness_nm"]) - outcome.evidence["design_nm"]
    interval_nm = 2 * np.asarray(findings["sigma_nm"])
    numbers = np.arange(1, len(deviation_nm) + 1)
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.axhline(0, color="black", linewidth=0.5)
    axes.errorbar(
        numbers, deviation_nm, interval_nm, fmt=".", color=FITTED, elinewidth=0.7, label="with two sigma"
    )
    if outliers := findings["outlier_layers"]:
        at = np.array(outliers) - 1
        axes.errorbar(outliers, deviation_nm[at], interval_nm[at], fmt="o", color=OUTLIER, label="outlier")
    for number in outliers[:MAX_LABELS]:
        where = (number, deviation_nm[number - 1])
        axes.annotate(f"layer {number}", where, xytext=(7, -3), textcoords="offset points", color=OUTLIER)
    axes.locator_params("x", integer=True)
    axes.set(xlabel="Layer, from the top", ylabel="Thickness minus design (nm)")
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure
