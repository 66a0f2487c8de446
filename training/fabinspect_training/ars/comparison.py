"""The default method beside the paper's, on the same simulated images and through the same inspection."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fabinspect.inspection import Outcome, drive
from fabinspect.inspectors.ars.settings import Limits, Scan
from fabinspect.inspectors.ars.simulator.noise import Noise
from fabinspect.inspectors.ars.tool.goniometer import SimulatedGoniometer, steer
from fabinspect.inspectors.ars.tool.motion import Motion
from fabinspect.progress import track
from fabinspect_training.ars.adaptive import model as adaptive
from fabinspect_training.ars.learning.examples import Example
from fabinspect_training.ars.learning.trained import Trained
from fabinspect_training.ars.paper import model as paper
from fabinspect_training.ars.recipe import ArsRecipe, Paper
from fabinspect_training.draft import try_out

BUDGETS = (50, 100, 324)
NOISES = {
    "none": Noise(),
    "20 dB + 0.2": Noise(snr_db=20, speckle_variance=0.2),
}
ADAM_LEARNING_RATE = 3e-4  # in a short schedule it learns more than the paper's SGD
CURVE_POINTS = 56  # enough for the default method to overtake any of the masks
RECIPE = ArsRecipe(kind="ars", limits=Limits(max_vacancy_percent=10))

Row = dict[str, Any]


def paper_rows(training: Sequence[Example], test: Sequence[Example], epochs: int) -> Iterator[Row]:
    """A model is trained for each budget, mask and noise, and meets the noise that it was trained on."""
    for name, noise in NOISES.items():
        for points in BUDGETS:
            for mask in ("latitude", "random"):
                schedule = Paper(
                    mask=mask, noise=noise, epochs=epochs, optimizer="adam", learning_rate=ADAM_LEARNING_RATE
                )
                recipe = RECIPE.model_copy(
                    update={"method": "paper", "paper": schedule, "scan": Scan(max_points=points)}
                )
                outcomes = scan_all(paper.train(recipe, training), recipe, test, noise)
                yield {"method": f"paper, {mask}", "noise": name, **_figures(outcomes, test)}


def default_rows(training: Sequence[Example], test: Sequence[Example]) -> Iterator[Row]:
    """One model, trained without noise, serves them all."""
    trained = adaptive.train(RECIPE, training)
    for name, noise in NOISES.items():
        for points in BUDGETS:
            outcomes = scan_all(
                trained, RECIPE.model_copy(update={"scan": Scan(max_points=points)}), test, noise
            )
            yield {"method": "adaptive", "noise": name, **_figures(outcomes, test)}
    for name, motion in {"stepping": Motion(), "sweeping": Motion(reads_while_moving=True)}.items():
        recipe = RECIPE.model_copy(update={"scan": Scan(max_points=CURVE_POINTS), "motion": motion})
        outcomes = scan_all(trained, recipe, test, Noise())
        for row in _learning_curve(outcomes, test, trained.levels_percent, motion):
            yield {"method": f"adaptive, {name}", "noise": "none", **row}


def scan_all(trained: Trained, recipe: ArsRecipe, test: Sequence[Example], noise: Noise) -> list[Outcome]:
    inspector = try_out(trained.draft(recipe, "simulated images"), "ars").inspector
    rng = np.random.default_rng(0)
    return [
        drive(inspector, steer(SimulatedGoniometer(noise.added_to(example.image, rng), recipe.motion)))
        for example in track(test, "Scanning")
    ]


def _figures(outcomes: Sequence[Outcome], test: Sequence[Example]) -> Row:
    right = [
        o.findings.get("vacancy_percent") == e.level_percent for o, e in zip(outcomes, test, strict=True)
    ]
    scans = [outcome.findings for outcome in outcomes if outcome.findings]
    return {
        "points": scans[0]["points"],
        "accuracy": float(np.mean(right)),
        "scan_s": float(np.mean([scan["scan_s"] for scan in scans])),
    }


def _learning_curve(
    outcomes: Sequence[Outcome], test: Sequence[Example], levels: Sequence[float], motion: Motion
) -> Iterator[Row]:
    """What the scans would have given, had they all ended at each of their reports."""
    truths = [example.level_percent for example in test]
    for reports in np.stack([outcome.evidence["history"][1:] for outcome in outcomes], axis=1):
        points = int(reports[0, 0])
        routes_s = [motion.route_s(np.array(o.findings["positions_deg"][:points])) for o in outcomes]
        accuracy = np.mean(np.take(levels, reports[:, 2:].argmax(axis=1)) == truths)
        yield {"points": points, "accuracy": float(accuracy), "scan_s": float(np.mean(routes_s))}
