"""Progress bars, always on standard error so that standard output stays data."""

from collections.abc import Iterable
from typing import TypeVar

import rich.progress
from rich.console import Console

Item = TypeVar("Item")

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    return rich.progress.track(items, description, total=total, console=stderr)
