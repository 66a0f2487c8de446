"""The names of columns."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from fabinspect.strict import MAX_QUOTED

_SYMBOLS = str.maketrans(
    {"%": " percent ", "°": " deg ", "μ": "u", "å": "a", "ψ": "psi", "δ": "delta", "λ": "lambda"}
)


@lru_cache(256)
def column_key(name: str) -> str:
    """`Wavelength (nm)` and `WAVELENGTH_NM` are both `wavelength_nm`."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).lower().translate(_SYMBOLS))
    return "_".join(words)


def listed(names: Sequence[str], most: int = 8) -> str:
    names = [name[:MAX_QUOTED] for name in names if name]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
