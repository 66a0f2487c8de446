from pathlib import Path
from typing import Annotated, Any

import typer

from fabinspect.cli import calling, filters, listing, shell

COLUMNS = ("alarm_id", "state", "severity", "tool", "lot", "wafer", "count", "reason")
ID_SHOWN = 10  # characters

Ids = Annotated[list[str], typer.Argument(metavar="ALARM_ID...", help="As `alarms list` prints them.")]

app = shell.command_group("See and handle a running agent's alarms.")


@app.command("list")
def list_alarms(
    config: shell.Config,
    state: Annotated[str, typer.Option(help="open, raised, acknowledged, shelved, cleared or all.")] = "open",
    tool: filters.Tool = None,
    lot: filters.Lot = None,
    limit: Annotated[int, typer.Option(help="At most so many, up to 1000.")] = 100,
    as_json: listing.Json = False,
) -> None:
    """List alarms, the most urgent first."""
    found = calling.api_of(config).get("/api/alarms", state=state, tool=tool, lot=lot, limit=limit)
    shown = found["alarms"] if as_json else _abridged(found["alarms"])
    listing.show(shown, COLUMNS, as_json, if_none="No alarms match.")
    listing.say_if_cut_short(len(found["alarms"]), found["count"])


@app.command()
def acknowledge(config: shell.Config, ids: Ids, why: listing.Why = "", who: listing.Who = None) -> None:
    """Say that you have seen alarms. They stay open."""
    _act(config, "acknowledge", ids, who, why)


@app.command()
def shelve(
    config: shell.Config,
    ids: Ids,
    why: listing.Why,
    hours: Annotated[float, typer.Option(help="For how long, up to 720.")] = 8,
    who: listing.Who = None,
) -> None:
    """Put alarms aside for a time, after which they are raised again."""
    _act(config, "shelve", ids, who, why, hours=hours)


@app.command()
def unshelve(config: shell.Config, ids: Ids, why: listing.Why = "", who: listing.Who = None) -> None:
    """Raise shelved alarms again before their time."""
    _act(config, "unshelve", ids, who, why)


@app.command()
def clear(config: shell.Config, ids: Ids, why: listing.Why, who: listing.Who = None) -> None:
    """Close alarms for good. Their lots stay on hold."""
    _act(config, "clear", ids, who, why)


def _act(config: Path, action: str, ids: list[str], who: str | None, why: str, **more: object) -> None:
    request = {"alarm_ids": ids, **calling.signed(who, why), **more}
    listing.show(_abridged(calling.api_of(config).post(f"/api/alarms/{action}", request)["alarms"]), COLUMNS)


def _abridged(alarms: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [alarm | {"alarm_id": alarm["alarm_id"][:ID_SHOWN]} for alarm in alarms]
