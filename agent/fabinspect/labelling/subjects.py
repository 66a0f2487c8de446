"""Finding the stored measurement that a label is about, and checking the label against it."""

import math
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from fabinspect.bundle import Bundle
from fabinspect.errors import InputError
from fabinspect.inspection import Verdict
from fabinspect.inspectors import kind_named
from fabinspect.protocol.replies import Result
from fabinspect.quality.labels import Form, Label
from fabinspect.store import bundles, lots, search
from fabinspect.store.database import Database
from fabinspect.store.labels import Entry
from fabinspect.store.search import Filter
from fabinspect.tables import listed

SAME_SITE_MM = 0.5


@dataclass(frozen=True)
class Subject:
    key: int
    result: Result
    form: Form  # of the model that scored it

    def entry(self, label: Label) -> Entry:
        result = self.result
        if result.verdict in (Verdict.INVALID, Verdict.INCOMPLETE):
            raise InputError(f"{result.id!r} is {result.verdict}, so it has no sound reading to label")
        self.form.check(label)
        if self.form.marking and not label.marks and label.decision:
            # What a person passed is clean. What they failed is not, though they did not say where.
            label = label.model_copy(update={"marks": [] if label.decision == "pass" else None})
        has_answer = result.verdict is not Verdict.REVIEW
        return Entry(self.key, label, self.form.error(label, result.findings) if has_answer else None)


class Subjects:
    def __init__(self, db: Database, state_dir: Path) -> None:
        self._db, self._state_dir = db, state_dir
        self._forms: dict[str, Form] = {}
        self._found: dict[Filter, list[Subject]] = {}
        self._hint = cache(partial(lots.with_lost_zeros, db))

    def form(self, sha256: str) -> Form:
        if sha256 not in self._forms:
            bundle = Bundle(bundles.folder(self._state_dir, sha256))
            self._forms[sha256] = kind_named(bundle.manifest.kind).form(bundle)
        return self._forms[sha256]

    def by_key(self, key: int) -> Subject:
        if result := search.get(self._db, key):
            return self._subject(key, result)
        raise InputError(f"no result has the key {key}")

    def by_id(self, tool: str, measurement: str) -> Subject:
        # Our own tables put an apostrophe before what a spreadsheet would take for a formula.
        for name in (measurement, measurement.removeprefix("'")):
            for subject in self._select(Filter(tool, id=name)):
                return subject
        raise InputError(f"{tool} has no stored measurement with the id {measurement!r:.300}")

    def by_place(self, tool: str, lot: str, wafer: str, site_mm: tuple[float, float] | None) -> Subject:
        def is_there(result: Result) -> bool:
            if site_mm is None or result.site is None:
                return site_mm is None
            return math.dist(site_mm, (result.site.x_mm, result.site.y_mm)) <= SAME_SITE_MM

        on_wafer = self._select(Filter(tool, lot, wafer))
        found = [subject for subject in on_wafer if is_there(subject.result)]
        place = f"lot {lot!r:.60}, wafer {wafer!r:.60}" + (f" at {site_mm} mm" if site_mm else "")
        if not found:
            hint = "" if on_wafer else self._hint(lot, wafer)
            raise InputError(f"{tool} has no stored measurement of {place}{hint}")
        if len(found) > 1:
            ids = listed([subject.result.id for subject in found], 3)
            raise InputError(
                f"{place} was measured {len(found)} times ({ids}): give its id, or x_mm and y_mm"
            )
        return found[0]

    def _select(self, wanted: Filter) -> list[Subject]:
        if wanted not in self._found:  # many rows may name one wafer or measurement
            self._found[wanted] = [self._subject(*found) for found in search.matching(self._db, wanted)]
        return self._found[wanted]

    def _subject(self, key: int, result: Result) -> Subject:
        return Subject(key, result, self.form(result.model.sha256))
