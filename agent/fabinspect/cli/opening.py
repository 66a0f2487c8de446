"""Opening the journal that a configuration names, beside its agent or without one."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from fabinspect.errors import InputError

if TYPE_CHECKING:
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
