"""Alarms: what calls for one, and how occurrences are grouped."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Concern:
    """One occurrence of something that a person should look at."""

    tool: str
    cause: str
    reason: str
    measurement: str | None = None
    lot: str | None = None
    wafer: str | None = None
    verdict: str | None = None
