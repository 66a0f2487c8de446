"""What a file's name says: whether it is a measurement at all, and of which lot, wafer and site."""

import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from fabinspect.errors import InputError
from fabinspect.protocol.envelope import Details, Point, printable
from fabinspect.strict import validate

TEMPORARY = re.compile(
    r"^[.~]|~$|^#.*#$|\.(tmp|part|partial)(\.|$)|\.(temp|filepart|crdownload|download|swp|lock|lck|bak)$"
    r"|^(thumbs\.db|desktop\.ini|\$recycle\.bin|system volume information|lost\+found)$",
    re.IGNORECASE,
)
NAME_IN_ID = 200  # characters; an id has room for 256
NUMBER = r"[+-]?\d+(?:\.\d+)?"
FIELDS = {"lot": "[^/]+?", "wafer": "[^/]+?", "x_mm": NUMBER, "y_mm": NUMBER}


def id_of(path: PurePath, mark: str) -> str:
    """An id by which a person can find the file."""
    return f"{printable(path.as_posix())[-NAME_IN_ID:]}@{mark[:12]}"


class Selection(NamedTuple):
    only: Sequence[str] = ()  # globs, in any letter case; with none, every file
    companions: tuple[str, ...] = ()  # suffixes of files that belong to the one whose suffix they replace

    def wants(self, path: str) -> bool:
        fits = not self.only or any(PurePath(path.lower()).match(glob.lower()) for glob in self.only)
        return fits and not path.endswith(self.companions)

    def beside(self, path: str) -> list[str]:
        return [str(PurePath(path).with_suffix(suffix)) for suffix in self.companions]


class Pattern:
    """Such as `{lot}/W{wafer}_*.csv`. It matches the end of a path, in any letter case."""

    def __init__(self, text: str) -> None:
        self.text = text
        pieces = re.split(r"(\{.*?\}|\*)", text.replace("\\", "/"))
        fields = [piece[1:-1] for piece in pieces[1::2] if piece != "*"]
        sound = FIELDS.keys() >= set(fields) and len(set(fields)) == len(fields)
        if not (fields and sound and ("x_mm" in fields) == ("y_mm" in fields)):
            raise InputError(
                "--pattern holds {lot}, {wafer}, or {x_mm} with {y_mm}, once each, and * for any text, "
                f"as in '{{lot}}_{{wafer}}_*.csv'; not {text!r}"
            )
        self._regex = re.compile(f"(?:^|/){''.join(map(_as_regex, pieces))}$", re.IGNORECASE)

    def details(self, path: PurePath) -> Details:
        if not (match := self._regex.search(printable(path.as_posix()))):
            raise InputError(f"its name does not fit {self.text}")
        found = match.groupdict()
        details = Details(lot=found["lot"]) if "lot" in found else Details()
        if "wafer" in found:
            details["wafer"] = found["wafer"]
        if "x_mm" in found:
            details["site"] = validate(Point, {key: found[key] for key in ("x_mm", "y_mm")})
        return details


def _as_regex(piece: str) -> str:
    if piece == "*":
        return "[^/]*"
    name = piece[1:-1]
    return f"(?P<{name}>{FIELDS[name]})" if piece == f"{{{name}}}" and name in FIELDS else re.escape(piece)
