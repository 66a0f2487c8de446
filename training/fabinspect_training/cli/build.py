from pathlib import Path
from typing import Annotated

import typer

from fabinspect.cli import shell
from fabinspect_training.arguments import DataOrSimulated, RecipeFile


def build(
    recipe: RecipeFile,
    out: Annotated[Path, typer.Option(metavar="BUNDLE", help="The folder to write.")],
    data: DataOrSimulated = None,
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
