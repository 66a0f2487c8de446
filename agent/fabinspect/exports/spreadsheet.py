"""Results as CSV: a row a measurement, with no cell that a spreadsheet would run."""

import csv
import marshal
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from fabinspect.protocol.replies import Result
from fabinspect.quality.wafers import FLAW_LISTS

FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # and their full-width forms
PLACES = {"site": ("x_mm", "y_mm"), "die": ("x", "y"), "origin": ("x_mm", "y_mm")}


def safe(value: Any) -> Any:
    """Text that would start a formula gets an apostrophe before it, as OWASP advises."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(FORMULA_STARTS)
    return f"'{value}" if is_formula else value


def write(results: Iterable[Result], out: TextIO) -> int:
    """Returns the number of rows. They wait on disk until all their columns are known."""
    columns: dict[str, Any] = {}
    count = 0
    with tempfile.TemporaryFile() as waiting:
        for result in results:
            row = _row(result)
            columns |= row
            packed = marshal.dumps(row)
            waiting.write(len(packed).to_bytes(4) + packed)
            count += 1
        waiting.seek(0)
        headings = _grouped(columns)
        table = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
        table.writerow(map(safe, headings))
        for _ in range(count):
            row = marshal.loads(waiting.read(int.from_bytes(waiting.read(4))))
            table.writerow(map(row.get, headings))
    return count


def _grouped(columns: Iterable[str]) -> list[str]:
    """The layers of a list stay together, even if a later result brought more."""
    groups = defaultdict(list)
    for column in columns:
        groups[re.sub(r"_\d+$", "", column)].append(column)
    return [column for group in groups.values() for column in group]


def _row(result: Result) -> dict[str, Any]:
    row: dict[str, Any] = {
        "id": result.id,
        "tool": result.tool,
        "kind": result.kind,
        "lot": result.lot,
        "wafer": result.wafer,
        "verdict": result.verdict.value,
        "cause": result.cause,
        "reason": result.reason,
        "measured_at": result.measured_at.isoformat(),
        "scored_at": result.scored_at.isoformat(),
        "model": result.model.name,
        "model_sha256": result.model.sha256,
        **{
            f"{place}_{axis}": getattr(getattr(result, place), axis, None)
            for place in PLACES
            for axis in PLACES[place]
        },
        "misfit": result.misfit,
        "doubt": result.doubt,
        **{name: int(m.value) if m.is_count else m.value for name, m in result.measures.items()},
    }
    for name, finding in result.findings.items():
        for column, value in _cells(name, finding):
            row.setdefault(column, value)
    return {column: safe(value) for column, value in row.items()}


def _cells(name: str, finding: Any) -> Iterator[tuple[str, Any]]:
    """Lists of measured values get a column each, counted from 1. Tables, such as a route, get none."""
    if name in FLAW_LISTS:
        yield name, len(finding)
    elif isinstance(finding, dict):
        for key, value in finding.items():
            yield from _cells(f"{name}_{key}", value)
    elif not isinstance(finding, list):
        yield name, finding
    elif finding and isinstance(finding[0], float):
        yield from ((f"{name}_{number}", value) for number, value in enumerate(finding, 1))
    elif not (finding and isinstance(finding[0], list | dict)):
        yield name, " ".join(map(str, finding))
