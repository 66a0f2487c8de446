"""Numbers as people type them into a cell."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from fabinspect.arrays import Array
from fabinspect.errors import InputError
from fabinspect.strict import MAX_QUOTED
from fabinspect.tables.names import column_key

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?\d{1,3}([.,' ])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_SWAP_MARKS = str.maketrans(".,", ",.")


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def decimal_mark(cells: Iterable[str], separator: str) -> str:
    """The mark that most of a table's numbers use. Spreadsheets pair semicolons with decimal commas."""
    numbers = list(filter(is_number, cells))
    commas = [number for number in numbers if "," in number]
    certain = separator == ";" or not all(map(_MAYBE_THOUSANDS.fullmatch, commas))
    return "," if certain and len(commas) > sum("." in number for number in numbers) else "."


def plain_numbers(lines: Sequence[str], separator: str | None, mark: str) -> Array | None:
    """All cells at once, as [line, cell], or None if one needs `number_in` or the lines are uneven."""
    if not lines or not lines[0].strip():
        return None
    # Swapping the marks leaves a stray point unreadable, as it may stand for thousands.
    pointed = lines if mark == "." else "\n".join(lines).translate(_SWAP_MARKS).split("\n")
    try:
        numbers = np.loadtxt(pointed, delimiter=separator, comments=None, ndmin=2)
    except ValueError:
        return None
    return numbers if len(numbers) == len(pointed) == len(lines) else None


def number_in(cell: str, column: str, mark: str) -> float:
    """A cell as a number. It may repeat its column's unit, as `12 nm` does under `width_nm`."""
    cell = cell.strip()
    bare = cell.rstrip("%° abcdefghijklmnopqrstuvwxyzµμ")
    unit = column_key(cell[len(bare) :]) if bare != cell else ""
    try:
        return _parse(bare if unit and column.endswith(f"_{unit}") else cell, mark)
    except ValueError as error:
        raise InputError(f"{column} {error}") from None


def _parse(cell: str, mark: str) -> float:
    """A finite number, or a ValueError that says what is wrong with the cell."""
    text = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-").strip()
    if not text:
        raise ValueError("is empty, and needs a number")
    if _MAYBE_THOUSANDS.fullmatch(text) and mark not in text:
        raise ValueError(
            f"is {text!r}, which may be {text.replace(',', '.')} or {text[:-4]}{text[-3:]}: "
            "use one decimal mark throughout, and no thousands separator"
        )
    if not is_number(text) and (grouped := _GROUPED.fullmatch(text)):
        text = text.replace(grouped[1], "")
    if not is_number(text) or not math.isfinite(number := float(text.replace(",", "."))):
        raise ValueError(f"is {cell[:MAX_QUOTED]!r}, which is not a finite number")
    return number
