"""`fabinspect model`: changing a running agent's models."""

from typing import Annotated, Any

import typer

from fabinspect.cli import calling, listing, shell

CHANGES_SHOWN = 10
ROLES = ("serving", "shadow")

app = shell.command_group("Shadow, promote and roll back a running agent's models.")
Bundle = Annotated[
    str, typer.Argument(metavar="BUNDLE", help="A bundle folder, or a shipped model's or the shadow's name.")
]


@app.command()
def shadow(
    config: shell.Config, tool: shell.Tool, bundle: Bundle, who: listing.Who = None, why: listing.Why = ""
) -> None:
    """Score live data with a second model, which alarms nobody and moves no arm."""
    _change(config, tool, "shadow", bundle, who, why)


@app.command()
def unshadow(config: shell.Config, tool: shell.Tool, who: listing.Who = None, why: listing.Why = "") -> None:
    """Stop the shadow."""
    _change(config, tool, "unshadow", None, who, why)


@app.command()
def promote(
    config: shell.Config, tool: shell.Tool, bundle: Bundle, who: listing.Who = None, why: listing.Why = ""
) -> None:
    """Put a model in service. A scan in progress ends on the model that it began with."""
    _change(config, tool, "promote", bundle, who, why)


@app.command()
def rollback(config: shell.Config, tool: shell.Tool, who: listing.Who = None, why: listing.Why = "") -> None:
    """Go back to the model that served before this one."""
    _change(config, tool, "rollback", None, who, why)


@app.command()
def status(
    config: shell.Config,
    tool: shell.Tool,
    as_json: Annotated[bool, typer.Option("--json", help="Print it all as one line of JSON.")] = False,
) -> None:
    """Show the models, their health, how the shadow compares, and the latest changes."""
    import json

    from fabinspect.service.config import Config

    settings = Config.read(config)
    settings.tool(tool)
    found = calling.Api(settings.http).get(f"/api/models/{tool}")
    if as_json:
        typer.echo(json.dumps(found))
        return
    health, shadow = found["health"], found["comparison"]
    lines = [
        describe(tool, found["lineup"]),
        *(f"Unhealthy: {words}" for words in health["symptoms"].values()),
    ]
    lines += [f"  {name} {value:.3g}" for name, value in health["vitals"].items() if value is not None]
    if shadow:
        lines.append(f"The shadow disagrees on {shadow['disagreed']} of {shadow['compared']} verdicts")
        lines += [
            f"  {name} differs by {by['mean']:+.3g} on average" for name, by in shadow["differences"].items()
        ]
    typer.echo("\n".join(lines) + "\n")
    changes = [
        change | {role: _named(change["lineup"][role]) for role in ROLES}
        for change in found["history"][:CHANGES_SHOWN]
    ]
    listing.show(changes, ["at", "action", *ROLES, "who", "why"])


def describe(tool: str, lineup: dict[str, Any]) -> str:
    serving, shadow = (_named(lineup[role]) for role in ROLES)
    return f"{tool} is served by {serving}" + (f" and shadowed by {shadow}" if shadow else "")


def _named(model: dict[str, str] | None) -> str | None:
    return "{name} ({sha256:.12})".format(**model) if model else None


def _change(
    config: shell.Config, tool: str, action: str, bundle: str | None, who: str | None, why: str
) -> None:
    from fabinspect.cli.changing import request_change
    from fabinspect.service.config import Config

    typer.echo(describe(tool, request_change(Config.read(config), tool, action, bundle, who, why)))
