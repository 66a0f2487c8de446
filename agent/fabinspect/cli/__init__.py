"""The `fabinspect` command. Each module imports what it needs only when it runs, to keep `--help` quick."""

from fabinspect.cli import inspect
from fabinspect.cli.shell import command_group, run_app

app = command_group("A streaming in-line inspection agent for semiconductor fabs.")
app.command()(inspect.inspect)


def main() -> None:
    run_app(app)
