"""Files that survive a power cut."""

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

WRITE_BYTES = 2**17  # a larger write takes huge pages, which cost a virtual machine six times as much


def write_durably(folder: Path, files: Mapping[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write_synced(folder / name, [content])
    sync_folder(folder)


def write_synced(path: Path, chunks: Iterable[bytes]) -> None:
    """Its name lasts only once its folder is synced too."""
    with path.open("wb", WRITE_BYTES) as file:
        for chunk in chunks:
            view = memoryview(chunk)
            file.writelines(view[at : at + WRITE_BYTES] for at in range(0, len(view), WRITE_BYTES))
        file.flush()
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    if sys.platform != "win32":  # which cannot open a folder, and journals its entries itself
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
