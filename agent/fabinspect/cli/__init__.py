"""The `fabinspect` command. Each module imports what it needs only when it runs, to keep `--help` quick."""

from fabinspect.cli import backup, demo, inspect, run, send, watch
from fabinspect.cli.shell import command_group, run_app

app = command_group("A streaming in-line inspection agent for semiconductor fabs.")
app.command()(demo.demo)
app.command()(run.run)
app.command()(inspect.inspect)
app.command()(send.send)
app.command()(watch.watch)
app.command()(backup.backup)


def main() -> None:
    run_app(app)
