"""`fabinspect-train ars ...`"""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from fabinspect.cli import shell
from fabinspect_training.arguments import DataOrSimulated, RecipeFile

if TYPE_CHECKING:
    from fabinspect_training.ars.learning.examples import Example
    from fabinspect_training.ars.recipe import ArsRecipe

app = typer.Typer(no_args_is_help=True)


@app.command()
def simulate(
    recipe: RecipeFile,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets the images and labels.csv.")],
    jobs: shell.Jobs = None,
    cluster: shell.Cluster = None,
) -> None:
    """Write the recipe's simulated images. A build with the same seed is trained on these very ones."""
    import tifffile

    from fabinspect.parallel import workers
    from fabinspect.strict import read_toml
    from fabinspect_training.ars.learning.examples import simulated
    from fabinspect_training.ars.recipe import ArsRecipe

    wanted = read_toml(ArsRecipe, recipe)
    out.mkdir(parents=True, exist_ok=True)
    with workers(jobs, cluster):
        examples = simulated(wanted.simulation, wanted.seed)
    rows = ["file,vacancy_percent\n"]
    for index, example in enumerate(examples):
        tifffile.imwrite(out / f"{index:05}.tif", example.image)
        rows.append(f"{index:05}.tif,{example.level_percent:g}\n")
    (out / "labels.csv").write_text("".join(rows))


@app.command()
def compare(
    images_per_level: Annotated[int, typer.Option(min=5, max=2000, help="To train on.")] = 280,
    test_images_per_level: Annotated[int, typer.Option(min=1, max=2000)] = 100,
    epochs: Annotated[int, typer.Option(min=1, help="Of each of the paper's 12 models.")] = 30,
    only: Annotated[Literal["adaptive", "paper"] | None, typer.Option(help="One method's rows.")] = None,
    jobs: shell.Jobs = None,
    cluster: shell.Cluster = None,
) -> None:
    """Print the accuracy and scan time of the default method and of the paper's, a JSON row a line."""
    from fabinspect.parallel import workers
    from fabinspect_training.ars.comparison import default_rows, paper_rows
    from fabinspect_training.ars.learning.examples import simulated
    from fabinspect_training.ars.recipe import Simulation

    with workers(jobs, cluster):
        training = simulated(Simulation(images_per_level=images_per_level), seed=0)
        test = simulated(Simulation(images_per_level=test_images_per_level), seed=1)
    methods = {"adaptive": default_rows(training, test), "paper": paper_rows(training, test, epochs)}
    for method in [only] if only else methods:
        for row in methods[method]:
            typer.echo(json.dumps(row))


@app.command()
def cross_validate(
    recipe: RecipeFile, data: DataOrSimulated = None, jobs: shell.Jobs = None, cluster: shell.Cluster = None
) -> None:
    """Print the five-fold accuracy and confusion matrix of the recipe's [paper] model, as JSON."""
    from fabinspect_training.ars.paper import studies

    _study(studies.cross_validate, recipe, data, jobs, cluster)


@app.command()
def gan(
    recipe: RecipeFile, data: DataOrSimulated = None, jobs: shell.Jobs = None, cluster: shell.Cluster = None
) -> None:
    """Print how real the [paper.gan] images look, and the accuracy with and without them, as JSON."""
    from fabinspect_training.ars.paper import studies

    _study(studies.study_gan, recipe, data, jobs, cluster)


def _study(
    study: Callable[["ArsRecipe", Sequence["Example"]], dict[str, Any]],
    recipe_path: Path,
    data: Path | None,
    jobs: int | None,
    cluster: str | None,
) -> None:
    from fabinspect.parallel import workers
    from fabinspect.strict import read_toml
    from fabinspect_training.ars.learning.examples import gather
    from fabinspect_training.ars.recipe import ArsRecipe
    from fabinspect_training.labels import read_labels

    recipe = read_toml(ArsRecipe, recipe_path)
    with workers(jobs, cluster):
        typer.echo(json.dumps(study(recipe, gather(recipe, read_labels(data) if data else []))))
