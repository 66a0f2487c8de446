"""A consistent copy of a state folder, taken while its agent runs."""

import contextlib
import shutil
import sqlite3
import tempfile
from pathlib import Path

from fabinspect.errors import InputError
from fabinspect.store import parts
from fabinspect.store.bundles import MODELS_FOLDER
from fabinspect.store.database import JOURNAL_FILE, connect
from fabinspect.store.parts import RAW_FOLDER


def back_up(state_dir: Path, out: Path) -> None:
    """`out` becomes a state folder of its own: whole, or not there at all."""
    if out.exists():
        raise InputError(f"{out} exists already: name a new folder for the backup")
    out.parent.mkdir(parents=True, exist_ok=True)
    with (
        contextlib.closing(connect(state_dir)) as journal,
        tempfile.TemporaryDirectory(prefix=".backing-up-", dir=out.parent) as scratch,
    ):
        staged = Path(scratch, "state")
        staged.mkdir(mode=0o700)
        (staged / RAW_FOLDER).mkdir()
        with contextlib.closing(sqlite3.connect(staged / JOURNAL_FILE)) as copy:
            try:
                journal.backup(copy)
            except sqlite3.Error as error:
                raise InputError(f"cannot copy the journal to {out}: {error}") from None
            for name in parts.files(copy):
                with contextlib.suppress(FileNotFoundError):  # retention dropped it meanwhile
                    shutil.copyfile(state_dir / RAW_FOLDER / name, staged / RAW_FOLDER / name)
        shutil.copytree(state_dir / MODELS_FOLDER, staged / MODELS_FOLDER)
        staged.rename(out)
