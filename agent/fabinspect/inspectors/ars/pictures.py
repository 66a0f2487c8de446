"""The route on the hemisphere, and the probabilities as the scan went on."""

import numpy as np
from matplotlib.figure import Figure

from fabinspect.arrays import Array
from fabinspect.inspection import Outcome
from fabinspect.inspectors.ars.tool.hemisphere import polar

COLOUR_DECADES = 3


def draw(outcome: Outcome) -> dict[str, Figure]:
    if not outcome.findings.get("points"):
        return {}
    intensity = np.asarray(outcome.evidence["intensity"])
    positions_deg = np.array(outcome.findings["positions_deg"][: len(intensity)])
    return {
        "Mask and route": _route(positions_deg, intensity, outcome.findings["scan_s"]),
        "Probabilities during the scan": _probabilities(
            np.asarray(outcome.evidence["history"]), list(outcome.findings["probabilities"])
        ),
    }


def _route(positions_deg: Array, intensity: Array, scan_s: float) -> Figure:
    figure = Figure(figsize=(6.5, 5.5), layout="constrained")
    axes = figure.add_subplot(projection="polar", rlabel_position=270)
    # Both axes move at once, so a hop is a straight line in alpha and beta and a curve from above.
    path_deg = np.linspace(positions_deg[:-1], positions_deg[1:], 12, axis=1).reshape(-1, 2)
    theta, phi = polar(path_deg).T
    axes.plot(phi, np.degrees(theta), color="0.6", linewidth=0.7, zorder=1, label="route")
    theta, phi = polar(positions_deg).T
    brightest = intensity.max() if intensity.max() > 0 else 1
    shown = np.maximum(intensity, brightest / 10**COLOUR_DECADES)
    dots = axes.scatter(phi, np.degrees(theta), c=shown, s=16, norm="log", zorder=2)
    axes.plot(
        phi[0], np.degrees(theta[0]), "o", color="tab:red", fillstyle="none", markersize=9, label="start"
    )
    axes.set(ylim=(0, 90), yticks=[30, 60], yticklabels=["θ = 30°", "60°"])
    figure.legend(loc="outside lower center", ncols=2)
    axes.set_title(f"Seen from above; the scan took {scan_s:.1f} s")
    figure.colorbar(dots, label="intensity", shrink=0.8)
    return figure


def _probabilities(history: Array, levels: list[str]) -> Figure:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="points read", ylabel="probability", ylim=(-0.02, 1.02))
    points, strangeness, *probabilities = history.T
    for level, probability in zip(levels, probabilities, strict=True):
        axes.plot(points, probability, marker=".", label=f"{level} % vacancies")
    axes.plot(points, strangeness, color="black", linestyle="--", label="unfamiliar")
    figure.legend(loc="outside right upper")
    return figure
