"""Scoring files with no broker: the Python API behind `fabinspect inspect`."""

import math
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path

from fabinspect.bundle import Bundle, locate
from fabinspect.bundle.folder import Device
from fabinspect.inspection import Outcome, Step, drive
from fabinspect.inspectors import kind_named
from fabinspect.protocol.envelope import MAX_NAME_LENGTH, Context, printable
from fabinspect.protocol.replies import Result


class Model:
    """A bundle folder or a shipped model, loaded and warm."""

    def __init__(self, model: str | Path, device: Device = "auto") -> None:
        self.bundle = Bundle(locate(model), device)
        self.kind = kind_named(self.bundle.manifest.kind)
        self.inspector = self.kind.load(self.bundle)

    def inspect(
        self,
        file: str | Path,
        options: Mapping[str, str] | None = None,
        *,
        max_seconds: float | None = None,
        on_step: Callable[[Step], None] = lambda step: None,
    ) -> Outcome:
        playback = self.kind.play(Path(file), self.bundle, options or {})
        deadline = time.monotonic() + (math.inf if max_seconds is None else max_seconds)
        return drive(
            self.inspector, playback, time_is_up=lambda: time.monotonic() > deadline, on_step=on_step
        )

    def result(self, file: Path, outcome: Outcome) -> Result:
        """The outcome as the service would publish it, with the file's name for an id."""
        name = printable(str(file))[-MAX_NAME_LENGTH:]
        return Result.of(outcome, Context(id=name), None, self.bundle, datetime.now(UTC))
