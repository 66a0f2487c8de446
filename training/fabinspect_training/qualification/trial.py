"""One model, run over labelled files."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

from joblib import effective_n_jobs

from fabinspect.batch import Task, inspect_each
from fabinspect.inspection import Outcome, Verdict
from fabinspect.offline import Model
from fabinspect.progress import track
from fabinspect_training.labels import Sample
from fabinspect_training.trainers import Assessment, Case, Share, assessor

FILE_OPTIONS = {"reference"}  # relative to the labels file, like `file` itself
DECISIONS = {"pass": False, "fail": True}


@dataclass(frozen=True)
class Trial:
    model: Model
    cases: Sequence[Case]
    seconds: Sequence[float]

    def assess(self, cases: Sequence[Case]) -> Assessment:
        return _assess(self.model, cases)

    @cached_property
    def assessment(self) -> Assessment:
        return self.assess(self.cases)

    @cached_property
    def wafers(self) -> list[list[int]]:
        """The indices of the cases on each."""
        groups = defaultdict(list)
        for index, case in enumerate(self.cases):
            groups[case.sample.group].append(index)
        return list(groups.values())

    def by_wafer(self, values: Sequence[float | None], missing: float) -> list[float]:
        """Each wafer's mean of a value that each case has, or lacks."""
        return [
            fmean(missing if (value := values[i]) is None else value for i in wafer) for wafer in self.wafers
        ]

    def only(self, samples: Sequence[Sample]) -> "Trial":
        index = {case.sample.where: i for i, case in enumerate(self.cases)}
        chosen = [index[sample.where] for sample in samples]
        return Trial(self.model, [self.cases[i] for i in chosen], [self.seconds[i] for i in chosen])

    @property
    def truths(self) -> list[bool | None]:
        return _truths(self.cases, self.assessment)

    def figures(self, cases: Sequence[Case]) -> dict[str, Any]:
        """The kind's own, and how the verdicts stand against the truth."""
        assessment = self.assess(cases)
        good, bad = Counter[str](), Counter[str]()
        for (_, outcome), is_bad in zip(cases, _truths(cases, assessment), strict=True):
            if is_bad is not None:
                (bad if is_bad else good)[outcome.verdict.value] += 1
        return {
            "wrong_pass_rate": Share(bad[Verdict.PASS], bad.total()),
            "false_alarm_rate": Share(good.total() - good[Verdict.PASS], good.total()),
            "verdicts_by_truth": {name: dict(row) for name, row in (("good", good), ("bad", bad)) if row},
            **assessment.figures,
        }


def run_trial(model: Model, samples: Sequence[Sample], max_seconds: float | None = None) -> Trial:
    # A wrong label is refused now, and not after an hour of inspections.
    _assess(model, [Case(sample, Outcome.incomplete("not inspected yet")) for sample in samples])
    tasks = [Task(sample.file, _options(model, sample), max_seconds) for sample in samples]
    inspections = inspect_each(model, tasks, effective_n_jobs(None))
    timed = list(track(inspections, f"Inspecting with {model.bundle.manifest.name}", len(tasks)))
    cases = [Case(sample, outcome) for sample, (outcome, _) in zip(samples, timed, strict=True)]
    return Trial(model, cases, [seconds for _, seconds in timed])


def _assess(model: Model, cases: Sequence[Case]) -> Assessment:
    return assessor(model.bundle.manifest.kind).assess(model.bundle, cases)


def _options(model: Model, sample: Sample) -> dict[str, str]:
    given = filter(sample.columns.get, model.kind.files.OPTIONS)
    return {name: str(sample.path(name)) if name in FILE_OPTIONS else sample.columns[name] for name in given}


def _truths(cases: Sequence[Case], assessment: Assessment) -> list[bool | None]:
    """Whether each should fail: as a person decided, or else as its labels tell."""
    by_labels = assessment.is_bad or [None] * len(cases)
    return [
        DECISIONS.get(sample.columns.get("decision", "").lower(), is_bad)
        for (sample, _), is_bad in zip(cases, by_labels, strict=True)
    ]
