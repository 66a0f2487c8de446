"""One run of the job for one tool. Its folder keeps the data, the candidate and the report."""

import hashlib
import shutil
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import filelock

from fabinspect.cli.changing import request_change
from fabinspect.errors import InputError
from fabinspect.labelling import exporting
from fabinspect.offline import Model
from fabinspect.progress import stderr
from fabinspect.service.config import Config, Retraining
from fabinspect.store import bundles, lineups
from fabinspect.store.database import Database, connect
from fabinspect.strict import parse_toml
from fabinspect_training.building import build_bundle
from fabinspect_training.draft import RECIPE_FILE
from fabinspect_training.labels import read_labels
from fabinspect_training.qualification.intervals import MIN_WAFERS
from fabinspect_training.qualification.report import write_report
from fabinspect_training.qualification.trial import run_trial
from fabinspect_training.retraining.regime import since_last_change
from fabinspect_training.retraining.split import split

FOLDER = "retraining"
CONCLUSION_FILE = "conclusion.txt"
RUNS_KEPT = 3
WHO = "the retraining job"


class Conclusion(NamedTuple):
    is_shadowing: bool
    words: str


@dataclass(frozen=True)
class Job:
    config: Config
    tool: str
    settings: Retraining
    since: datetime | None = None
    again: bool = False  # even if nothing has changed since the last run

    def run(self) -> Conclusion:
        runs = self.config.state_dir / FOLDER / self.tool
        with closing(connect(self.config.state_dir)) as db:
            runs.mkdir(parents=True, exist_ok=True)
            try:
                with filelock.FileLock(runs / "lock", timeout=0):
                    return self._run(db, runs)
            except filelock.Timeout:
                raise InputError("another retraining job for this tool is still running") from None

    def _own_recipe(self, serving: Path) -> Path:
        """That of the model in service: from its configured folder if it is the same there, since the
        agent's copy lacks the tables that a recipe may name."""
        with suppress(InputError, OSError):
            configured = self.config.model_folder(self.tool) / RECIPE_FILE
            if configured.read_bytes() == (serving / RECIPE_FILE).read_bytes():
                return configured
        return serving / RECIPE_FILE

    def _run(self, db: Database, runs: Path) -> Conclusion:
        state_dir, lineup = self.config.state_dir, lineups.standing(db, self.tool)
        serving = bundles.folder(state_dir, lineup.serving.sha256)
        recipe = self.settings.recipe or self._own_recipe(serving)
        if (kind := parse_toml(recipe).get("kind")) != lineup.kind:
            raise InputError(f"{recipe} is of the kind {kind}, and this tool is of the kind {lineup.kind}")
        selection = exporting.select(db, state_dir, self.tool, self.since, self.settings.newest_wafers)
        for why, count in selection.left_out.items():
            stderr.print(f"Left out: {count} that {why}")
        if not selection.measurements:
            return Conclusion(False, "there are no labelled measurements to learn from")
        folder = runs / self._digest(recipe, selection, lineup.serving.sha256)[:8]
        if (concluded := folder / CONCLUSION_FILE).exists() and not self.again:
            return Conclusion(
                False, f"nothing has changed since the run that found: {concluded.read_text('utf-8')}"
            )
        earlier = sorted(
            (run for run in runs.glob("*/") if run != folder), key=lambda run: -run.stat().st_mtime
        )
        for run in (folder, *earlier[RUNS_KEPT - 1 :]):
            shutil.rmtree(run, ignore_errors=True)
        labels = exporting.export(db, state_dir, selection, folder / "data")
        name = f"{self.tool}-{selection.measurements[-1].result.measured_at:%Y-%m-%d}"
        conclusion = self._try_candidate(recipe, folder / name, labels, Model(serving))
        concluded.write_text(conclusion.words, "utf-8")
        return conclusion

    def _digest(self, recipe: Path, selection: exporting.Selection, incumbent_sha256: str) -> str:
        """Of all that a run depends on."""
        labels = [(each.key, each.label) for each in selection.measurements]
        files = [file.read_bytes() for file in (recipe, self.settings.data) if file]
        inputs = labels, files, bool(self.since), self.settings.held_out_share, incumbent_sha256
        return hashlib.sha256(repr(inputs).encode()).hexdigest()

    def _try_candidate(self, recipe: Path, out: Path, labels: Path, incumbent: Model) -> Conclusion:
        samples = read_labels(labels)
        history = run_trial(incumbent, samples)
        recent = samples if self.since else since_last_change(history)
        if older := len(samples) - len(recent):
            changed_at = recent[0].columns["measured_at"]
            stderr.print(
                f"Left out: {older} from before the process changed, at {changed_at}. --since overrules this"
            )
        training, held_out = split(recent, incumbent.bundle, self.settings.held_out_share)
        if not training or len({sample.group for sample in held_out}) < MIN_WAFERS:
            return Conclusion(
                False,
                f"too few labels{' since the process changed' if older else ''}: it takes {MIN_WAFERS} "
                "wafers to hold out that the model in service was not trained on, and more to train on",
            )
        for name, part in (("train.csv", training), ("held-out.csv", held_out)):
            exporting.write_rows(labels.with_name(name), [sample.columns for sample in part])
        build_bundle(recipe, out, labels.with_name("train.csv"), self.settings.data)
        contest = write_report(out.parent, run_trial(Model(out), held_out), history.only(held_out))["contest"]
        is_better, reasons = contest["is_better"], "; ".join(contest["reasons"])
        if is_better:
            request_change(self.config, self.tool, "shadow", str(out), WHO, reasons)
        fate = "is now the shadow" if is_better else "is rejected"
        places = f"Bundle: {out}\nReport: {out.with_name('report.html')}"
        return Conclusion(is_better, f"{out.name} {fate}: {reasons}\n{places}")
