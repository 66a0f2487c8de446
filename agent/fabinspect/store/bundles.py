"""Copies of the bundles in use, so that scans resume and rollbacks work whatever became of the originals."""

import contextlib
import os
import shutil
from pathlib import Path

from fabinspect.bundle import Bundle
from fabinspect.durable import sync_folder, write_durably
from fabinspect.store import lineups
from fabinspect.store.database import HASH_NAME, Database

MODELS_FOLDER = "models"
GRACE_S = 86_400  # a bundle is copied here before the journal names it, and outlasts its last use a while


def folder(state_dir: Path, sha256: str) -> Path:
    return state_dir / MODELS_FOLDER / sha256


def keep(state_dir: Path, bundle: Bundle) -> Path:
    kept = folder(state_dir, bundle.sha256)
    differing = {
        name: content
        for name, content in bundle.files.items()
        if not (kept / name).is_file() or (kept / name).read_bytes() != content
    }
    if differing:
        write_durably(kept, differing)
        sync_folder(kept.parent)
    with contextlib.suppress(PermissionError):  # another account's, who may not date it
        os.utime(kept)
    return kept


def prune(db: Database, state_dir: Path, now: float) -> None:
    """Delete those that no tool has or can roll back to, and that no open scan or stored result names."""
    before = now - GRACE_S
    copies = (state_dir / MODELS_FOLDER).glob(HASH_NAME)
    unused = {kept.name for kept in copies if kept.stat().st_mtime < before}
    unused -= lineups.named_since(db, before)
    for table in ("scans", "results"):  # in the order in which a measurement goes through them
        if unused:
            unused -= {sha256 for (sha256,) in db.execute(f"SELECT DISTINCT model_sha256 FROM {table}")}
    for kept in (folder(state_dir, sha256) for sha256 in unused):
        if kept.stat().st_mtime < before:  # still, after those reads
            shutil.rmtree(kept)
