"""`fabinspect-train film ...`: the paper's own evaluation, and the default method beside it."""

import json
from collections.abc import Sequence
from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated, Any, NamedTuple, cast

import typer
from rich.console import Console
from rich.table import Table

from fabinspect.cli import shell
from fabinspect_training.arguments import Data, RecipeFile
from fabinspect_training.film.paper.options import ModelName

app = typer.Typer(no_args_is_help=True)


class OtherModel(StrEnum):
    SVR = auto()
    NN2 = auto()
    NN3 = auto()
    NN4 = auto()


Models = Annotated[list[OtherModel] | None, typer.Option(help="Try this model too. May be repeated.")]
Repeats = Annotated[int, typer.Option(min=1, help="How many splits to draw.")]


@app.command()
def compare(
    recipe: RecipeFile,
    data: Data,
    test: Annotated[
        Path | None, typer.Option(metavar="LABELS.csv", help="Score on these, not on splits.")
    ] = None,
    model: Models = None,
    repeats: Repeats = 1,
    as_json: shell.Json = False,
    jobs: shell.Jobs = None,
    cluster: shell.Cluster = None,
) -> None:
    """Set the default method beside the paper's, on the paper's random split and on a split by wafer.

    A test set with the column outlier_layer compares the outlier detectors instead.
    """
    from fabinspect.parallel import workers
    from fabinspect.strict import read_toml
    from fabinspect_training.film.assess import OUTLIER_COLUMN
    from fabinspect_training.film.comparison import outliers, thickness
    from fabinspect_training.film.recipe import FilmRecipe
    from fabinspect_training.labels import read_labels

    film, references = read_toml(FilmRecipe, recipe), read_labels(data)
    rows: Sequence[NamedTuple]
    with workers(jobs, cluster):
        if test is None:
            rows = list(thickness.on_splits(film, references, _names(model), repeats))
        elif OUTLIER_COLUMN in (tests := read_labels(test))[0].columns:
            rows = list(outliers.detections(film, references, tests))
        else:
            rows = list(thickness.on_test_set(film, references, tests, _names(model)))
    _show([row._asdict() for row in rows], as_json)


@app.command()
def study(
    recipe: RecipeFile,
    data: Data,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where study.json and study.png go.")],
    model: Models = None,
    repeats: Repeats = 100,
    jobs: shell.Jobs = None,
    cluster: shell.Cluster = None,
) -> None:
    """Evaluate the paper's method as the paper does: model selection, random splits, the learning curve."""
    from fabinspect.parallel import workers
    from fabinspect.strict import read_toml
    from fabinspect_training.film.comparison.thickness import spectra_of
    from fabinspect_training.film.paper.pictures import draw
    from fabinspect_training.film.paper.study import run_study
    from fabinspect_training.film.recipe import FilmRecipe
    from fabinspect_training.labels import read_labels

    film = read_toml(FilmRecipe, recipe)
    references = spectra_of(film, read_labels(data))
    out.mkdir(parents=True, exist_ok=True)
    models = tuple(dict.fromkeys([*film.paper.models, *_names(model)]))
    with workers(jobs, cluster):
        result = run_study(film.paper.model_copy(update={"models": models}), references, repeats, film.seed)
    (out / "study.json").write_text(json.dumps(result.summary | result.details, indent=1))
    draw(result).savefig(out / "study.png")
    _show([result.summary], as_json=False)


def _names(models: list[OtherModel] | None) -> list[ModelName]:
    return [cast(ModelName, model.value) for model in models or []]


def _show(rows: Sequence[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        print(*map(json.dumps, rows), sep="\n")
        return
    table = Table(*rows[0], box=None)
    for row in rows:
        table.add_row(*(f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row.values()))
    Console(markup=False, highlight=False).print(table)
