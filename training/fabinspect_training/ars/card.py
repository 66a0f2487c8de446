"""An ARS bundle's model card."""

from fabinspect.inspectors.ars.settings import Settings

METHODS = {
    "adaptive": (
        "It chooses each stroke of the goniometer from the readings so far, and scores any points. Samples "
        "unlike those of training go to `review`."
    ),
    "paper": (
        "It reads a fixed mask and scores it with the CNN of Abdollahpour, Bockelmann and Dekorsy. It cannot "
        "tell an unfamiliar sample, and may pass one."
    ),
}


def describe(settings: Settings, source: str) -> str:
    return (
        f"Tells vacancy levels of {', '.join(f'{level:g}' for level in settings.levels_percent)} % apart by "
        f"angle-resolved scatter, in at most {settings.scan.max_points} points, and fails a sample over "
        f"{settings.limits.max_vacancy_percent:g} %.\n{METHODS[settings.method]}\n\n"
        f"Built from {source}, whose mean reading is {settings.mean_intensity:.3g}. "
        "Readings must come in the same units.\nA sample between two levels is given either."
    )
