"""What to label first: the measurements that a label would teach most about."""

from collections.abc import Iterator
from pathlib import Path

from fabinspect.exports.spreadsheet import safe
from fabinspect.labelling.subjects import Subjects
from fabinspect.store import labels, lineups
from fabinspect.store.database import Database
from fabinspect.strict import Strict

WORTH_NAMING = 0.01  # a doubt


class Suggestion(Strict):
    key: int
    id: str
    lot: str | None
    wafer: str | None
    verdict: str
    why: str


def suggest(db: Database, tool: str, count: int) -> list[Suggestion]:
    suggestions = []
    for row in labels.most_wanted(db, tool, count):
        doubt = row["doubt"] or 0
        least_sure = (
            f"its doubt is {doubt:.2f}"
            if doubt >= WORTH_NAMING
            else f"its misfit is {row['misfit'] or 0:.2f}"
        )
        why = ["the model cannot vouch for it", f"a shadow said {row['shadow_verdict']}", least_sure][
            row["rank"]
        ]
        suggestions.append(
            Suggestion(**{name: row[name] for name in row.keys() & Suggestion.model_fields.keys()}, why=why)
        )
    return suggestions


def worksheet(db: Database, state_dir: Path, tool: str, count: int) -> Iterator[list[str]]:
    """Rows with empty cells for the labels. It has no column for a list of marks, where empty means clean."""
    form = Subjects(db, state_dir).form(lineups.standing(db, tool).serving.sha256)
    told = ["id", "lot", "wafer", "verdict", "why"]
    asked = ["decision", *(form.marking.columns if form.marking else form.columns)]
    yield told + asked
    for suggestion in suggest(db, tool, count):
        yield [safe(getattr(suggestion, name) or "") for name in told] + [""] * len(asked)
