from typing import Annotated

import typer

from fabinspect.cli import calling, filters, listing, shell

COLUMNS = ("key", "tool", "model", "measure", "status", "centre", "sigma", "cp", "cpk")

app = shell.command_group("See a running agent's control charts, and restart their baselines.")


@app.command("list")
def list_charts(config: shell.Config, tool: filters.Tool = None, as_json: listing.Json = False) -> None:
    """List the charts, and whether each is in control."""
    found = calling.api_of(config).get("/api/charts", tool=tool)
    listing.show(
        found["charts"],
        COLUMNS,
        as_json,
        if_none="No charts match. One begins with a tool's first finished lot.",
    )


@app.command()
def restart(
    config: shell.Config,
    key: Annotated[int, typer.Argument(metavar="KEY", help="As `charts list` prints it.")],
    why: listing.Why,
    who: listing.Who = None,
) -> None:
    """Drop a chart's limits and collect a new baseline, as after a deliberate change."""
    listing.show(
        [calling.api_of(config).post(f"/api/charts/{key}/restart", calling.signed(who, why))], COLUMNS
    )
