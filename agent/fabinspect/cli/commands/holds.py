from typing import Annotated

import typer

from fabinspect.cli import calling, filters, listing, shell

COLUMNS = ("lot", "state", "tool", "held_at", "held_by", "reason")

Lot = Annotated[str, typer.Argument(metavar="LOT")]

app = shell.command_group("See, place and release a running agent's holds on lots.")


@app.command("list")
def list_holds(
    config: shell.Config, tool: filters.Tool = None, lot: filters.Lot = None, as_json: listing.Json = False
) -> None:
    """List the lots on hold."""
    found = calling.api_of(config).get("/api/holds", tool=tool, lot=lot)
    listing.show(found["holds"], COLUMNS, as_json, if_none="No holds match.")
    listing.say_if_cut_short(len(found["holds"]), found["count"])


@app.command()
def place(
    config: shell.Config, tool: shell.Tool, lot: Lot, why: listing.Why, who: listing.Who = None
) -> None:
    """Hold a lot, on that tool's topic."""
    request = {"tool": tool, "lot": lot, **calling.signed(who, why)}
    listing.show(calling.api_of(config).post("/api/holds/place", request)["holds"], COLUMNS)


@app.command()
def release(
    config: shell.Config, lot: Lot, why: listing.Why, tool: filters.Tool = None, who: listing.Who = None
) -> None:
    """Release a lot from every tool's hold. Its alarms stay as they are."""
    request = {"tool": tool, "lot": lot, **calling.signed(who, why)}
    listing.show(calling.api_of(config).post("/api/holds/release", request)["holds"], COLUMNS)
