"""The `fabinspect` command. Its subcommands are in `commands/`, and what they share is beside that."""

from fabinspect.cli.commands import (
    alarms,
    backup,
    charts,
    demo,
    export,
    holds,
    inspect,
    labels,
    model,
    replay,
    run,
    schemas,
    send,
    watch,
)
from fabinspect.cli.shell import command_group, run_app

app = command_group("A streaming in-line inspection agent for semiconductor fabs.")
app.command()(demo.demo)
app.command()(run.run)
app.command()(inspect.inspect)
app.command()(send.send)
app.command()(watch.watch)
app.command()(export.export)
app.command()(replay.replay)
app.command()(schemas.schemas)
app.command()(backup.backup)
app.add_typer(alarms.app, name="alarms")
app.add_typer(holds.app, name="holds")
app.add_typer(charts.app, name="charts")
app.add_typer(labels.app, name="labels")
app.add_typer(model.app, name="model")


def main() -> None:
    run_app(app)
