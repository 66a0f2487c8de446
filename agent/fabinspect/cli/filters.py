"""The options that choose among stored results."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from fabinspect.errors import InputError

Tool = Annotated[str | None, typer.Option(help="Only this tool.")]
Lot = Annotated[str | None, typer.Option(help="Only this lot.")]
Wafer = Annotated[str | None, typer.Option(help="Only this wafer.")]
Since = Annotated[
    str | None,
    typer.Option(
        metavar="TIME", help="Only what was measured since: 2027-01-02T10:00Z, a date in UTC, 8h or 7d."
    ),
]
UNITS = {"m": "minutes", "h": "hours", "d": "days"}


def moment(since: str | None) -> datetime | None:
    if since is None:
        return None
    if age := re.fullmatch(r"(\d{1,5}(?:\.\d+)?)([mhd])", since):
        return datetime.now(UTC) - timedelta(**{UNITS[age[2]]: float(age[1])})
    try:
        time = datetime.fromisoformat(since)
    except ValueError:
        raise InputError(
            f"--since must be like 2027-01-02 or 2027-01-02T10:00+01:00, or an age like 8h, not {since!r}"
        ) from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
