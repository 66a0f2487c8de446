"""What either method hands back, and the draft of a bundle that it becomes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fabinspect.inspectors.ars.settings import Settings
from fabinspect.inspectors.ars.tool.hemisphere import Array
from fabinspect_training.ars.recipe import ArsRecipe
from fabinspect_training.draft import Draft, Graph

METHOD_CARDS = {
    "adaptive": (
        "It chooses each stroke of the goniometer from the readings so far, and scores any points. Samples "
        "unlike those of training go to `review`."
    ),
    "paper": (
        "It reads a fixed mask and scores it with the CNN of Abdollahpour, Bockelmann and Dekorsy. It cannot "
        "tell an unfamiliar sample, and may pass one."
    ),
}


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
        card = (
            f"Tells vacancy levels of {', '.join(f'{level:g}' for level in self.levels_percent)} % apart by "
            f"angle-resolved scatter, in at most {points} points, and fails a sample over "
            f"{recipe.limits.max_vacancy_percent:g} %.\n{METHOD_CARDS[recipe.method]}\n\n"
            f"Built from {source}, whose mean reading is {self.mean_intensity:.3g}. "
            "Readings must come in the same units.\nA sample between two levels is given either."
        )
        return Draft(settings, {"model": self.graph}, card, self.arrays)
