"""Filters as SQL. Values are always bound, so a user's text stays text."""

from collections.abc import Mapping


def where(conditions: Mapping[str, object], *always: str) -> tuple[str, list[object]]:
    """Those conditions, each with one `?`, whose value is given."""
    given = {condition: value for condition, value in conditions.items() if value is not None}
    return " AND ".join([*always, *given]) or "1", list(given.values())
