"""`fabinspect-train frames ...`"""

from typing import Annotated

import typer

from fabinspect.cli import shell
from fabinspect_training.arguments import Data, RecipeFile

app = typer.Typer(no_args_is_help=True)


@app.command()
def compare(
    model: Annotated[str, typer.Option(help="A bundle or shipped name.")] = "bridge-scan",
    scans: Annotated[
        int, typer.Option(min=1, help="With many bridges, with clutter, and for each fault.")
    ] = 12,
    samples: Annotated[
        int, typer.Option(min=1, help="Clean scans or pairs, and again with one defect.")
    ] = 150,
    paper: Annotated[bool, typer.Option(help="Run the paper's method too.")] = True,
    seed: Annotated[int, typer.Option(min=0)] = 2019,
    jobs: shell.Jobs = None,
    cluster: shell.Cluster = None,
) -> None:
    """Measure a model on simulated samples, and the paper's method on the same scans."""
    from fabinspect.bundle import Bundle, locate
    from fabinspect.parallel import workers
    from fabinspect_training.frames import comparison

    with workers(jobs, cluster):
        for line in comparison.compare(Bundle(locate(model)), scans, samples, seed, with_paper=paper):
            print(line, flush=True)


@app.command()
def cross_validate(
    recipe: RecipeFile,
    data: Data,
    folds: Annotated[int, typer.Option(min=2, help="Builds, at most one a wafer or file.")] = 10,
    jobs: shell.Jobs = None,
    cluster: shell.Cluster = None,
) -> None:
    """Score each sample with a build that has not seen it, and print the figures as JSON."""
    import json

    from fabinspect.parallel import workers
    from fabinspect_training.frames.validation import cross_validated

    with workers(jobs, cluster):
        print(json.dumps(cross_validated(recipe, data, folds).figures))
