"""How `send` and `watch` read a tool's files."""

from pathlib import Path

from fabinspect.cli import shell
from fabinspect.cli.opening import bundle_in_service
from fabinspect.errors import InputError
from fabinspect.inspection import Playback
from fabinspect.inspectors import kind_named
from fabinspect.service.config import Config


class Player:
    def __init__(self, settings: Config, tool: str, reference: Path | None, **options: str | None) -> None:
        """Refuses options that suit no file, which would otherwise raise an alarm for each."""
        self.bundle = bundle_in_service(settings, tool)
        self.kind = kind_named(self.bundle.manifest.kind)
        self._options = shell.given(reference=reference, **options)
        if reference and not reference.is_file():
            raise InputError(f"--reference: {reference} is not a file")
        self.kind.check_options(self.bundle, self._options)

    def play(self, path: Path) -> Playback:
        return self.kind.play(path, self.bundle, self._options)
