"""A bundle against the twin, blur and threshold, and the paper's method."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from fabinspect.bundle import Bundle
from fabinspect.inspectors.layout.geometry.strokes import box, outline
from fabinspect.inspectors.layout.maps import PIXEL_NM, coarsen
from fabinspect.inspectors.layout.networks.inputs import mirrored_risk_fields
from fabinspect.inspectors.layout.settings import CLASSES
from fabinspect.inspectors.layout.twin.chain import solve
from fabinspect.inspectors.layout.twin.variation import failure_rates
from fabinspect.strict import read_toml
from fabinspect_training.layout.evaluation import accuracy
from fabinspect_training.layout.library.tiles import PARTS, raster, solved_tiles
from fabinspect_training.layout.recipe import LayoutRecipe

MARGINAL_GAP_NM = 11


class Comparison:
    """On the test part of the bundle's own library, whose patterns it has never seen."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self.recipe = read_toml(LayoutRecipe, bundle.folder / "recipe.toml")
        self._test = solved_tiles(self.recipe, "test")
        self._predicted, self._seen = accuracy.risks(bundle.network(), self._test, self.recipe.process)

    def lines(self) -> Iterator[str]:
        process, limit, image = (
            self.recipe.process,
            self.recipe.hotspot_probability,
            self._bundle.network("image"),
        )
        few = self.recipe.library.model_copy(
            update={"paper_patterns": 10, "marginal_patterns": 12, "image_tiles": 24}
        )
        fit_on = solved_tiles(self.recipe.model_copy(update={"library": few}), "train")
        yield f"{len(self._test)} tiles, {len(accuracy.imaged(self._test, process))} of them with images"
        yield f"blur and threshold: {accuracy.blur_and_threshold(fit_on, self._test, process)}"
        yield f"this bundle: {accuracy.fidelity(image, self._test, process)}"
        precisions = accuracy.average_precisions(self._predicted[:, :, -1], self._seen[:, :, -1], limit)
        yield f"average precision: {accuracy.listed(precisions)}"
        precisions = accuracy.grad_cam_precisions(image, self._test, limit)
        yield f"average precision of Grad-CAM: {accuracy.listed(precisions)}"
        yield f"the twin's stage is named for {self._stage_agreement():.1%} of its hot cells"
        for density in (0.0, 0.3, 0.6):
            twin, network = self._bridge_risk(density)
            yield f"an {MARGINAL_GAP_NM} nm gap at density {density}: twin {twin:.2f}, network {network:.2f}"

    def reliability(self) -> Figure:
        figure = Figure(figsize=(5, 4.6), layout="constrained")
        axes = figure.subplots()
        axes.plot([0, 1], [0, 1], ":", color="grey")
        for index, name in enumerate(CLASSES):
            predicted, seen, cells = accuracy.reliability(
                self._predicted[:, index, -1], self._seen[:, index, -1]
            ).T
            axes.plot(predicted, seen, "o-", label=f"{name} (at least {cells.min():.0f} cells a point)")
        axes.set(xlabel="predicted probability", ylabel="share of the twin's imprints that fail")
        axes.legend(frameon=False)
        return figure

    def _stage_agreement(self) -> float:
        predicted, seen = (
            np.diff(r, axis=2, prepend=0).argmax(axis=2) for r in (self._predicted, self._seen)
        )
        return float((predicted == seen)[self._seen[:, :, -1] >= self.recipe.hotspot_probability].mean())

    def _bridge_risk(self, density: float) -> tuple[float, float]:
        """The paper's finding: one drawing, in other surroundings."""
        offset_nm = 30 + MARGINAL_GAP_NM / 2
        drawn = raster(outline([box(0, -offset_nm, 100, 60), box(0, offset_nm, 100, 60)]))
        rates = failure_rates(solve(drawn, density, self.recipe.process), np.random.default_rng(0))
        pixels, cells = mirrored_risk_fields(coarsen(drawn, PIXEL_NM), density, self.recipe.process)
        return rates[0, -1].max(), self._bundle.network()(pixels[None], cells[None])[0][0, 0, -1].max()


def paper_lines(ours: LayoutRecipe) -> Iterator[str]:
    """Train the paper's U-Net for as many steps on as many tiles, and score it on the same ones."""
    from fabinspect_training.layout.networks.image_training import image_model  # imports torch

    recipe = ours.model_copy(update={"method": "paper"})
    train, calibrate, test = (solved_tiles(recipe, part, only_imaged=True) for part in PARTS)
    model = image_model(recipe, train, calibrate, test)
    name = f"the paper's U-Net at width {recipe.training.paper_width}"
    yield f"{name}, before its fine-tune: {model.before_fine_tune}"
    yield f"{name}, after its fine-tune: {model.after_fine_tune}"
    precisions = accuracy.grad_cam_precisions(model.graph.network(), test, recipe.hotspot_probability)
    yield f"average precision of its Grad-CAM: {accuracy.listed(precisions)}"
