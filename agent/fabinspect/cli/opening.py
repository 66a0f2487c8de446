"""Opening the journal that a configuration names, beside its agent or without one."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from fabinspect.errors import InputError

if TYPE_CHECKING:
    from fabinspect.bundle import Bundle
    from fabinspect.service.config import Config
    from fabinspect.store.database import Database


@contextmanager
def journal_of(config: Path, tool: str, *, writable: bool = False) -> Iterator[tuple["Database", Path]]:
    """With its state folder."""
    import sqlite3

    from fabinspect.service.config import Config
    from fabinspect.store.database import connect

    settings = Config.read(config)
    settings.tool(tool)
    try:
        with closing(connect(settings.state_dir, writable=writable)) as db:
            yield db, settings.state_dir
    except sqlite3.OperationalError as error:
        raise InputError(f"the journal in {settings.state_dir} cannot be used: {error}") from None


def bundle_in_service(config: "Config", tool: str) -> "Bundle":
    """It says how the tool's files are read. Away from the agent's state folder, it is the configured one."""
    import sqlite3

    from fabinspect.bundle import Bundle
    from fabinspect.store import bundles, lineups
    from fabinspect.store.database import connect

    configured = config.tool(tool).model
    with suppress(InputError, OSError, sqlite3.Error), closing(connect(config.state_dir)) as db:
        if (lineup := lineups.standing(db, tool)).configured == configured:
            return Bundle(bundles.folder(config.state_dir, lineup.serving.sha256))
    return Bundle(config.model_folder(tool))
