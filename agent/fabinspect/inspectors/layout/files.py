"""Layout files as submissions, and back."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from fabinspect.bundle import Bundle
from fabinspect.errors import InputError
from fabinspect.inspection import Playback
from fabinspect.inspectors.layout.reading import MAX_FILE_BYTES, Submission, suffix_of

OPTIONS = ("cell", "layer", "region")


def read(path: Path, options: Mapping[str, str]) -> Submission:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over {MAX_FILE_BYTES // 10**6} MB: save the one layer as OASIS")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    return Submission(layout=content, **{name: options[name] for name in OPTIONS if options.get(name)})


def play(path: Path, bundle: Bundle, options: Mapping[str, str]) -> Playback:
    yield read(path, options)


def save(readings: Iterable[Submission], stem: Path) -> dict[str, str]:
    submission = next(iter(readings))
    path = stem.with_name(stem.name + suffix_of(submission.layout))
    path.write_bytes(submission.layout)
    return {"file": path.name} | {name: getattr(submission, name) or "" for name in OPTIONS}
