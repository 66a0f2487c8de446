"""Building small bundles from the text of a recipe."""

from fabinspect.offline import Model
from fabinspect_training.building import build_bundle

LIMITS = "[limits]\nmax_vacancy_percent = 10\n"


def built(folder, text, labels=None):
    (folder / "recipe.toml").write_text(f'kind = "ars"\n{text}')
    return Model(build_bundle(folder / "recipe.toml", folder / "bundle", labels).folder)


def labelled(folder, files_and_levels):
    rows = "".join(f"{file},{level}\n" for file, level in files_and_levels)
    (folder / "labels.csv").write_text(f"file,vacancy_percent\n{rows}")
    return folder / "labels.csv"
