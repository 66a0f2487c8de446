"""What either method hands back, and the draft of a bundle that it becomes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fabinspect.arrays import Array
from fabinspect.inspectors.ars.settings import Settings
from fabinspect_training.ars.card import describe
from fabinspect_training.ars.recipe import ArsRecipe
from fabinspect_training.draft import Draft, Graph


@dataclass(frozen=True)
class Trained:
    graph: Graph
    arrays: Mapping[str, Array]
    levels_percent: list[float]
    mean_intensity: float
    room: int  # the most points that a scan can have
    merged_percent: Sequence[tuple[float, float]] = ()

    def draft(self, recipe: ArsRecipe, source: str) -> Draft:
        points = min(recipe.scan.max_points, self.room)
        settings = Settings(
            method=recipe.method,
            scan=recipe.scan.model_copy(update={"max_points": points}),
            limits=recipe.limits,
            motion=recipe.motion,
            detector=recipe.detector,
            levels_percent=self.levels_percent,
            merged_percent=list(self.merged_percent),
            mean_intensity=self.mean_intensity,
        )
        return Draft(settings, {"model": self.graph}, describe(settings, source), self.arrays)
