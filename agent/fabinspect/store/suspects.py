"""Messages that were being inspected when the agent died, by their digests."""

from collections.abc import Iterable

from fabinspect.store.database import Database


def blame(db: Database, digests: Iterable[bytes]) -> dict[bytes, int]:
    """Count a crash against each, and return the crashes of all suspects."""
    db.executemany(
        "INSERT INTO suspects VALUES (?, 1) ON CONFLICT DO UPDATE SET crashes = crashes + 1",
        ((digest,) for digest in digests),
    )
    return dict(db.execute("SELECT digest, crashes FROM suspects"))


def acquit(db: Database, digest: bytes) -> None:
    db.execute("DELETE FROM suspects WHERE digest = ?", (digest,))
