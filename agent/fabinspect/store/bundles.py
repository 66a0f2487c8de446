"""A copy of every bundle that has served, so that scans resume and rollbacks work whatever became of it."""

from pathlib import Path

from fabinspect.bundle import Bundle
from fabinspect.durable import sync_folder, write_durably

MODELS_FOLDER = "models"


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
    return kept
