"""Labelled measurements as a folder that `fabinspect-train build --data` takes."""

import csv
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from fabinspect.errors import InputError
from fabinspect.exports.spreadsheet import safe
from fabinspect.inspection import replay
from fabinspect.inspectors import kind_named
from fabinspect.labelling.subjects import Subjects
from fabinspect.progress import track
from fabinspect.quality.labels import Form
from fabinspect.store import labels, lineups, parts
from fabinspect.store.database import Database
from fabinspect.store.labels import Labelled

LABELS_FILE = "labels.csv"


class Selection(NamedTuple):
    form: Form
    measurements: list[Labelled]  # oldest first
    left_out: Counter[str]  # by why


def select(db: Database, state_dir: Path, tool: str, since: datetime | None, wafers: int | None) -> Selection:
    """What can teach a model like the one in service, from so many of the newest labelled wafers."""
    lineup = lineups.standing(db, tool)
    form = Subjects(db, state_dir).form(lineup.serving.sha256)
    numbers = {quantity.column for quantity in form.quantities}
    chosen, seen, left_out = [], set[object](), Counter[str]()
    for labelled in labels.newest_first(db, tool, since):
        result, label = labelled.result, labelled.label
        wafer = (result.lot, result.wafer) if result.wafer else result.id
        if not label.can_teach:
            left_out["have only a decision"] += 1
        elif result.kind != lineup.kind or label.numbers.keys() != numbers:
            left_out["are labelled for another sort of model"] += 1
        elif not labelled.has_raw:
            left_out["lost their raw input to retention before they were labelled"] += 1
        elif wafer in seen or len(seen) != wafers:
            seen.add(wafer)
            chosen.append(labelled)
    return Selection(form, chosen[::-1], left_out)


def export(db: Database, state_dir: Path, selection: Selection, out: Path) -> Path:
    """The folder appears whole or not at all. Returns its labels file."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists already: name a new folder")
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".exporting-", dir=out.parent) as scratch:
        staged = Path(scratch, "new")
        staged.mkdir()
        measurements = track(selection.measurements, "Exporting")
        write_rows(
            staged / LABELS_FILE,
            [_save(db, state_dir, each, selection.form, staged) for each in measurements],
        )
        if out.exists():
            out.rmdir()
        staged.rename(out)
    return out / LABELS_FILE


def write_rows(file: Path, rows: Sequence[Mapping[str, object]], columns: Iterable[str] = ()) -> None:
    with file.open("w", newline="", encoding="utf-8-sig") as text:
        writer = csv.DictWriter(
            text, list(dict.fromkeys([*columns, *(name for row in rows for name in row)]))
        )
        writer.writeheader()
        writer.writerows(rows)


def _save(db: Database, state_dir: Path, labelled: Labelled, form: Form, folder: Path) -> dict[str, object]:
    """Files are named by the result's key, so that nothing from a message becomes a path."""
    result, label, stem = labelled.result, labelled.label, f"{labelled.key:08}"
    kind = kind_named(result.kind)
    assert result.tool
    readings = replay(parts.readings(db, state_dir, result.tool, result.id, kind.reading))
    row: dict[str, object] = {**kind.files.save(readings, folder / stem)}
    row |= {name: safe(getattr(result, name) or "") for name in ("id", "lot", "wafer")}
    row |= {"measured_at": result.measured_at.isoformat(), "decision": label.decision, **label.numbers}
    if marking := form.marking:
        row[marking.column] = name = f"{stem}.{marking.column}.csv" if label.marks else ""
        if label.marks:
            marks = [mark | {"class": safe(str(mark.get("class", "")))} for mark in label.marks]
            write_rows(folder / name, marks, marking.columns)
    return row
