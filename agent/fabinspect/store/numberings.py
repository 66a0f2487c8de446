"""Where each tool's count of its measurements stands."""

from fabinspect.store.database import Database


def get(db: Database, tool: str) -> str | None:
    row = db.execute("SELECT state FROM numberings WHERE tool = ?", (tool,)).fetchone()
    return row[0] if row else None


def save(db: Database, tool: str, state: str) -> None:
    db.execute("REPLACE INTO numberings VALUES (?, ?)", (tool, state))
