from pathlib import Path
from typing import Annotated

import typer

from fabinspect.cli import shell


def build(
    recipe: Annotated[Path, typer.Argument(metavar="RECIPE.toml")],
    out: Annotated[Path, typer.Option(metavar="BUNDLE", help="The folder to write.")],
    data: Annotated[Path | None, typer.Option(metavar="LABELS.csv", help="Labelled measurements.")] = None,
    jobs: shell.Jobs = None,
    cluster: shell.Cluster = None,
) -> None:
    """Build a model bundle. With no data, from simulation alone."""
    from fabinspect.parallel import workers
    from fabinspect.progress import stderr
    from fabinspect_training.building import build_bundle

    with workers(jobs, cluster):
        bundle = build_bundle(recipe, out, data)
    stderr.print(f"Built {out} ({bundle.sha256[:12]})")
