"""A tile's way through the twin, as pictures."""

import numpy as np
from matplotlib.figure import Figure

from fabinspect.inspectors.layout.maps import TILE_NM
from fabinspect.inspectors.layout.networks.virtual_sem import Prediction
from fabinspect.inspectors.layout.twin.chain import Solution
from fabinspect.inspectors.layout.twin.coating import thickness_deviation
from fabinspect.inspectors.layout.twin.variation import failure_rates, noisy_image


def picture(solution: Solution, prediction: Prediction, title: str) -> Figure:
    rng = np.random.default_rng(0)
    developed, etched, imprinted = (margin > 0 for margin in solution.margins)
    near_wall = np.abs(solution.margins[0]) < 0.3
    panels = {
        "Layout": (solution.drawn, "gray"),
        "Dose with proximity": (solution.dose, "inferno"),
        "After development (ADI)": (developed, "gray"),
        "Etch depth (nm)": (solution.mould.depth_nm, "viridis"),
        "Wall shift in the etch (nm)": (np.where(near_wall, solution.mould.wall_shift_nm, np.nan), "viridis"),
        "After etch (AEI)": (etched, "gray"),
        "Share of the cavity filled": (solution.imprint.filled, "viridis"),
        "Residual layer (nm)": (solution.imprint.residual_nm, "viridis"),
        "UV conversion": (solution.cured.conversion, "viridis"),
        "Cured height (nm)": (solution.cured.height_nm, "viridis"),
        "After imprint (AII)": (imprinted, "gray"),
        "Virtual SEM, one noisy draw": (noisy_image(solution, rng), "gray"),
        "Share of imprints that fail": (failure_rates(solution, rng)[:, -1].max(axis=0), "YlOrRd"),
        "The network's image": (prediction.image, "gray"),
        "The network's Grad-CAM": (prediction.attribution, "magma"),
    }
    figure = Figure(figsize=(15, 12.5), layout="constrained")
    coating, *others = figure.subplots(4, 4).flat
    recipe = solution.process.coating
    radius_mm = np.linspace(0, recipe.wafer_radius_mm, 300)
    coating.plot(radius_mm, 1 + thickness_deviation(radius_mm, recipe))
    coating.set(title="Spin coating", xlabel="radius (mm)", ylabel="thickness over nominal")
    for axes, (name, (values, colours)) in zip(others, panels.items(), strict=True):
        limits = (0, 1) if name.startswith("Share") else (None, None)
        shown = axes.imshow(
            values, colours, vmin=limits[0], vmax=limits[1], origin="lower", extent=(0, TILE_NM, 0, TILE_NM)
        )
        axes.set(title=name, xticks=[], yticks=[])
        if colours != "gray":
            figure.colorbar(shown, shrink=0.8)
    figure.suptitle(f"{title}, {TILE_NM} nm across", parse_math=False)
    return figure
