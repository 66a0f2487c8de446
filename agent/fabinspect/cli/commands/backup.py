from pathlib import Path
from typing import Annotated

import typer

from fabinspect.cli import shell


def backup(
    config: shell.Config, out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")]
) -> None:
    """Copy the state folder, while the agent runs or not."""
    from fabinspect.service.config import Config
    from fabinspect.store.backup import back_up

    back_up(Config.read(config).state_dir, out)
    typer.echo(f"Backed up to {out}. To restore it, use it as the state_dir.")
