"""Stored results written to files, for `fabinspect export`."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import chain, islice
from pathlib import Path

from fabinspect.errors import InputError
from fabinspect.exports import klarf, spreadsheet
from fabinspect.protocol.replies import Result
from fabinspect.quality.wafers import WaferLayout, flaws
from fabinspect.store import lots, search
from fabinspect.store.database import Database
from fabinspect.store.search import Filter

MAX_NAMED = 5


def selected(db: Database, wanted: Filter) -> Iterator[Result]:
    """Refuses at once if there are none."""
    results = (result for _, result in search.matching(db, wanted))
    if (first := next(results, None)) is None:
        hint = lots.with_lost_zeros(db, wanted.lot, wanted.wafer) if wanted.lot else ""
        raise InputError(f"no results match {wanted}{hint}" if str(wanted) else "no results are stored yet")
    return chain([first], results)


def write_csv(db: Database, wanted: Filter, out: Path) -> Iterator[str]:
    """Yields what to tell the user, as does `write_klarf`."""
    results = selected(db, wanted)
    out.parent.mkdir(parents=True, exist_ok=True)
    with out.open("w", encoding="utf-8", newline="") as file:
        count = spreadsheet.write(results, file)
    yield f"{out}: {count:,} measurement{'s' * (count != 1)}"


def write_klarf(
    db: Database, wanted: Filter, out: Path, layout_of: Callable[[str], WaferLayout]
) -> Iterator[str]:
    """A file holds one lot from one tool, so several go into a folder."""
    by_lot, failed = defaultdict(list), Counter[str | None]()
    for key, result in search.matching(db, wanted):
        if klarf.is_exportable(result):
            by_lot[result.tool or "", result.lot or ""].append(key)
        elif flaws(result) is not None or not result.findings:
            failed[result.tool] += 1
    if not by_lot:
        selected(db, wanted)
        raise InputError(klarf.NOTHING_TO_LIST)
    if len(by_lot) > 1 and out.suffix and not out.is_dir():
        named = ", ".join(f"{tool} lot {lot!r}" for tool, lot in islice(by_lot, MAX_NAMED))
        raise InputError(
            f"a KLARF file holds one lot from one tool, and {len(by_lot)} match ({named}): "
            "choose with --tool and --lot, or give --out a folder"
        )
    is_folder = len(by_lot) > 1 or out.is_dir()
    for number, ((tool, lot), keys) in enumerate(by_lot.items(), 1):
        results = list(filter(None, (search.get(db, key) for key in keys)))
        layout = layout_of(tool)
        file = (
            out / f"{number:03}-{tool}-{re.sub(r'[^A-Za-z0-9_-]', '_', lot)[:64]}.klarf" if is_folder else out
        )
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(klarf.compose(results, layout, datetime.now(UTC)), "ascii")
        yield from _account(file, results, layout)
    if left_out := sum(failed[tool] for tool in {tool for tool, _ in by_lot}):
        yield f"warning: failed readings left out: {left_out:,}"


def _account(file: Path, results: list[Result], layout: WaferLayout) -> Iterator[str]:
    found = [flaw for result in results for flaw in flaws(result) or ()]
    yield f"{file}: {len(found):,} defect{'s' * (len(found) != 1)}"
    if any("x_um" not in flaw for flaw in found):
        yield "warning: the size of a pixel is not known, so each stands for 1 um: give it in the recipe"
    if any(result.die and not layout.pitch_mm(result) for result in results):
        yield "warning: the die pitch is not known, so all lie in die 0,0: give the tool's wafer.die_mm"
