"""Messages that are committed with their cause, and deleted once the broker has them."""

from collections.abc import Iterable
from typing import NamedTuple

from fabinspect.protocol.topics import Topic
from fabinspect.store.database import Database

TOPICS = {topic.value: topic for topic in Topic}


class Outgoing(NamedTuple):
    key: int
    tool: str
    topic: Topic
    payload: bytes


def post(db: Database, tool: str, topic: Topic, *payloads: bytes) -> None:
    address = (tool, topic.value)
    db.executemany("INSERT INTO outbox VALUES (NULL, ?, ?, ?)", [(*address, payload) for payload in payloads])


def newest(db: Database) -> int:
    key: int = db.execute("SELECT coalesce(max(key), 0) FROM outbox").fetchone()[0]
    return key


def after(db: Database, key: int) -> list[Outgoing]:
    return _select(db, "key > ?", key)


def unconfirmed(db: Database, tool: str) -> list[Outgoing]:
    return _select(db, "tool = ?", tool)


def confirm(db: Database, keys: Iterable[int]) -> None:
    db.executemany("DELETE FROM outbox WHERE key = ?", zip(keys))


def _select(db: Database, condition: str, value: object) -> list[Outgoing]:
    rows = db.execute(
        f"SELECT key, tool, topic, payload FROM outbox WHERE {condition} ORDER BY key", (value,)
    )
    return [Outgoing(key, tool, TOPICS[topic], payload) for key, tool, topic, payload in rows]
