"""What the training commands share."""

from pathlib import Path
from typing import Annotated

import typer

RecipeFile = Annotated[Path, typer.Argument(metavar="RECIPE.toml")]
Data = Annotated[Path, typer.Option(metavar="LABELS.csv", help="Labelled measurements.")]
DataOrSimulated = Annotated[
    Path | None, typer.Option(metavar="LABELS.csv", help="Labelled measurements.  [default: simulated]")
]
