"""The kinds of tool. Each is a folder with the same modules, imported only when needed."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

from fabinspect.bundle import Bundle
from fabinspect.errors import InputError
from fabinspect.inspection import Inspector, Outcome, Playback, Reading

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from numpy.random import Generator

    from fabinspect.quality.labels import Form


class ReadingModule(Protocol):
    """`reading.py`: what the tool sends. It imports only numpy and pydantic, to suit a tool's PC."""

    READING: type[Reading]


class InspectorModule(Protocol):
    """`inspector.py`: the inspection. `load` compiles and warms all that the first reading needs."""

    load: Callable[[Bundle], Inspector]


class FilesModule(Protocol):
    """`files.py`: from a tool's files to readings, and back.

    It may also have `COMPANIONS`, the suffixes of files that belong to the one whose suffix they replace,
    and `check_options(bundle, options)`, which refuses options that would suit no file.
    """

    OPTIONS: tuple[str, ...]  # the options of `inspect`, and columns of a labels file, that `play` takes

    def play(self, path: Path, bundle: Bundle, options: Mapping[str, str]) -> Playback:
        """A generator, so that a bad file raises its InputError inside the dialogue."""

    def save(self, readings: Iterable[Any], stem: Path) -> dict[str, str]:
        """Write one measurement beside `stem`; return its `file` name and options as label columns."""


class PicturesModule(Protocol):
    """`pictures.py`: figures by title, from an outcome's findings and evidence alone.

    It may also have `attachments(outcome)`, which gives the content of further files by their suffix.
    """

    def draw(self, outcome: Outcome) -> Mapping[str, "Figure"]: ...


class LabelsModule(Protocol):
    """`labels.py`: what the labels for one of the kind's bundles are made of."""

    def form(self, bundle: Bundle) -> "Form": ...


class DemoModule(Protocol):
    """`demo.py`: a simulated tool for the kind's shipped models."""

    def simulate(self, bundle: Bundle, rng: "Generator", *, faulty: bool) -> Playback: ...


@dataclass(frozen=True)
class Kind:
    package: str
    isolated: bool = False  # the service runs it in a worker process, which may be capped and killed

    @property
    def reading(self) -> type[Reading]:
        return cast(ReadingModule, self._module("reading")).READING

    def load(self, bundle: Bundle) -> Inspector:
        return cast(InspectorModule, self._module("inspector")).load(bundle)

    def play(self, path: Path, bundle: Bundle, options: Mapping[str, str]) -> Playback:
        self._refuse_foreign(bundle, options)
        return _naming_os_errors(path, self.files.play(path, bundle, options))

    def check_options(self, bundle: Bundle, options: Mapping[str, str]) -> None:
        self._refuse_foreign(bundle, options)
        if check := getattr(self.files, "check_options", None):
            check(bundle, options)

    @property
    def files(self) -> FilesModule:
        return cast(FilesModule, self._module("files"))

    @property
    def pictures(self) -> PicturesModule:
        return cast(PicturesModule, self._module("pictures"))

    def attachments(self, outcome: Outcome) -> Mapping[str, bytes]:
        attach = getattr(self.pictures, "attachments", None)
        return attach(outcome) if attach else {}

    def form(self, bundle: Bundle) -> "Form":
        if find_spec(f"{self.package}.labels") is None:
            raise InputError(f"the kind {bundle.manifest.kind} takes no labels, since it has no labels.py")
        return cast(LabelsModule, self._module("labels")).form(bundle)

    @property
    def demo(self) -> DemoModule:
        return cast(DemoModule, self._module("demo"))

    def _refuse_foreign(self, bundle: Bundle, options: Mapping[str, str]) -> None:
        for option in options.keys() - self.files.OPTIONS:
            raise InputError(f"--{option} does not apply to a model of the kind {bundle.manifest.kind}")

    def _module(self, name: str) -> object:
        return import_module(f"{self.package}.{name}")


def _naming_os_errors(path: Path, playback: Playback) -> Playback:
    try:
        yield from playback
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror or error}") from None


KINDS = {
    "film": Kind("fabinspect.inspectors.film"),
    "ars": Kind("fabinspect.inspectors.ars"),
    "frames": Kind("fabinspect.inspectors.frames"),
    "layout": Kind("fabinspect.inspectors.layout", isolated=True),
}


def kind_named(name: object) -> Kind:
    if not isinstance(name, str) or name not in KINDS:
        given = "and is missing" if name is None else f"not {name!r}"
        raise InputError(f"kind: it must be one of {', '.join(KINDS)}, {given}")
    return KINDS[name]
