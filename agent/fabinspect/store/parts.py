"""Raw inputs: each message as it came, in the journal or in a file."""

import hashlib
from collections.abc import Collection, Container, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fabinspect.durable import sync_folder, write_synced
from fabinspect.errors import InputError
from fabinspect.inspection import Reading
from fabinspect.protocol.codec import Assembler, Codec, decode
from fabinspect.store.database import Database

RAW_FOLDER = "raw"
INLINE_BYTES = 256 * 1024  # above this a file is cheaper, since SQLite writes everything twice


class Part(NamedTuple):
    tool: str
    id: str
    number: int
    digest: bytes
    codec: Codec
    payload: bytes | None  # none once retention has dropped it

    @property
    def size(self) -> int:
        return len(self.payload or b"")


Places = dict[tuple[str, int], tuple[str, int]]
"""By a part's id and number: the file that holds it, and where in that it starts."""


def write_files(state_dir: Path, parts: Collection[Part], passed: Container[str]) -> Places:
    """A large part has a file of its own, and the small ones of a backlog share one.

    Only those that `passed` do, since retention drops them together. One that it spares keeps the whole file.
    """
    groups = [[part] for part in parts if part.size > INLINE_BYTES]
    small = [part for part in parts if part.id in passed and part.size <= INLINE_BYTES]
    if sum(part.size for part in small) > INLINE_BYTES:
        groups.append(small)
    folder, places = state_dir / RAW_FOLDER, {}
    folder.mkdir(exist_ok=True)
    for group in groups:
        name, start = _name(group), 0
        write_synced(folder / name, (part.payload or b"" for part in group))
        for part in group:
            places[part.id, part.number] = name, start
            start += part.size
    if groups:
        sync_folder(folder)
    return places


def add(db: Database, parts: Iterable[Part], places: Places) -> None:
    def row(part: Part) -> tuple[object, ...]:
        place = places.get((part.id, part.number))
        where = (*place, None) if place else (None, None, part.payload)
        return (part.tool, part.id, part.number, part.digest, part.codec.value, part.size, *where)

    db.executemany("INSERT INTO parts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", map(row, parts))


def get(db: Database, state_dir: Path, tool: str, measurement: str, number: int) -> Part | None:
    row = db.execute(
        "SELECT * FROM parts WHERE tool = ? AND id = ? AND part = ?", (tool, measurement, number)
    ).fetchone()
    if row is None:
        return None
    payload = row["payload"]
    if row["file"]:
        with suppress(FileNotFoundError), (state_dir / RAW_FOLDER / row["file"]).open("rb") as file:
            file.seek(row["start"])
            payload = file.read(row["size"])
    return Part(tool, measurement, number, row["digest"], Codec(row["codec"]), payload)


def files(db: Database) -> set[str]:
    return {name for (name,) in db.execute("SELECT DISTINCT file FROM parts WHERE file IS NOT NULL")}


def sizes(db: Database, tool: str, measurement: str) -> dict[int, int]:
    """The bytes of each stored part, by its number."""
    return dict(db.execute("SELECT part, size FROM parts WHERE tool = ? AND id = ?", (tool, measurement)))


def readings(
    db: Database, state_dir: Path, tool: str, measurement: str, reading: type[Reading]
) -> Iterator[Reading]:
    """A measurement's readings in order, one in memory at a time, as far as its first missing part."""
    assembler = Assembler(reading)
    number = 0
    while part := get(db, state_dir, tool, measurement, number):
        if part.payload is None:
            raise InputError(f"the raw input of {measurement!r} is no longer stored")
        if (whole := assembler.add(decode(part.payload, part.codec))) is not None:
            yield whole
        number += 1


def _name(group: list[Part]) -> str:
    """A hash, so that nothing from a message becomes a path, and a second try takes no more room."""
    return hashlib.sha256(b"".join([group[0].tool.encode(), *(part.digest for part in group)])).hexdigest()
