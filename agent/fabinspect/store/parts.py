"""Raw inputs: each message as it came, in the journal or, if large, as a file."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from fabinspect.durable import write_durably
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
    def file(self) -> str | None:
        """Named by a hash, so that nothing from a message becomes a path."""
        if self.payload is None or len(self.payload) <= INLINE_BYTES:
            return None
        return hashlib.sha256(f"{self.tool}/{self.number}/{self.id}".encode()).hexdigest()


def write_files(state_dir: Path, parts: Iterable[Part]) -> None:
    """Comes before the commit that refers to them."""
    if files := {name: part.payload for part in parts if part.payload and (name := part.file)}:
        write_durably(state_dir / RAW_FOLDER, files)


def add(db: Database, parts: Iterable[Part]) -> None:
    db.executemany(
        "INSERT INTO parts VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (
            (
                p.tool,
                p.id,
                p.number,
                p.digest,
                p.codec.value,
                len(p.payload or b""),
                p.file,
                None if p.file else p.payload,
            )
            for p in parts
        ),
    )


def get(db: Database, state_dir: Path, tool: str, measurement: str, number: int) -> Part | None:
    row = db.execute(
        "SELECT digest, codec, file, payload FROM parts WHERE tool = ? AND id = ? AND part = ?",
        (tool, measurement, number),
    ).fetchone()
    if row is None:
        return None
    try:
        payload = (state_dir / RAW_FOLDER / row["file"]).read_bytes() if row["file"] else row["payload"]
    except FileNotFoundError:
        payload = None
    return Part(tool, measurement, number, row["digest"], Codec(row["codec"]), payload)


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
