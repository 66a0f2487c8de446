"""A state folder filled as an agent fills it, but with no broker, and commands run in this process."""

import csv
from dataclasses import replace
from datetime import UTC, datetime
from hashlib import sha256

import numpy as np
import pydantic_core
from typer.testing import CliRunner

from fabinspect import cli
from fabinspect.inspection import drive, replay
from fabinspect.inspectors.film.light.optics import Grid, Optics
from fabinspect.offline import Model
from fabinspect.protocol.codec import Codec, encode
from fabinspect.protocol.envelope import Context
from fabinspect.protocol.replies import Result
from fabinspect.quality.audit import Signature
from fabinspect.store import bundles, lineups, parts, results
from fabinspect.store.database import create_or_upgrade


def command(app, *arguments):
    """An InputError comes through as itself."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def read_rows(file):
    with file.open(encoding="utf-8-sig", newline="") as text:
        return list(csv.DictReader(text))


def spectrum(model, *thickness_nm, noise=0.001, seed=0, drift=0):
    """Of the stack that a film model describes. `drift` adds to the top layer's n at 550 nm."""
    stack, settings = model.inspector.stack, model.inspector.settings
    grid = Grid.of(settings, np.linspace(*settings.wavelength_nm, 121))
    index = stack.index.copy()
    index[stack.materials[0]] += drift * (550 / stack.table_nm) ** 2
    signal = Optics(replace(stack, index=index), grid).signal(np.array(thickness_nm, float))
    return grid.spectrum(signal + np.random.default_rng(seed).normal(0, noise, signal.shape))


class Desk:
    def __init__(self, folder, model):
        self.folder, self.state_dir, self.config = folder, folder / "state", folder / "agent.toml"
        self.config.write_text(f'[tools.t]\nmodel = "{model}"\n')
        self.state_dir.mkdir()
        self.db, self.model = create_or_upgrade(self.state_dir), Model(model)
        self.db.execute("PRAGMA synchronous = OFF")
        bundles.keep(self.state_dir, self.model.bundle)
        lineup = lineups.at_start(None, str(model), self.model.bundle)
        lineups.record(self.db, "t", "configure", lineup, Signature(who="test"))

    def measure(self, measurement, *readings, **context):
        for number, reading in enumerate(readings):
            fields = {name: value for name, value in reading if name in reading.model_fields_set}
            payload = encode({"id": measurement, "part": number, **fields})
            stored = [parts.Part("t", measurement, number, sha256(payload).digest(), Codec.MSGPACK, payload)]
            parts.add(self.db, stored, parts.write_files(self.state_dir, stored, passed=()))
        outcome = drive(self.model.inspector, replay(readings))
        result = Result.of(
            outcome, Context(id=measurement, **context), "t", self.model.bundle, datetime.now(UTC)
        )
        [key] = results.add(self.db, [(result, pydantic_core.to_json(result))])
        results.keep_raw(self.db, {key: results.Raw(result.verdict == "pass", 0, b"")})
        return result

    def labels(self, action, *arguments):
        return command(cli.app, "labels", action, self.config, "t", *arguments).stdout

    def label(self, text, *options):
        (self.folder / "labels.csv").write_text(text, "utf-8")
        return self.labels("import", self.folder / "labels.csv", *options)

    def export(self, name="export", *options):
        self.labels("export", "--out", self.folder / name, *options)
        return read_rows(self.folder / name / "labels.csv")
