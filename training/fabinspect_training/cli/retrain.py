from pathlib import Path
from typing import Annotated

import typer

from fabinspect.cli import filters, shell


def retrain(
    config: shell.Config,
    tools: Annotated[
        list[str] | None, typer.Argument(metavar="[TOOL]...", help="By default, each with a [retrain] table.")
    ] = None,
    recipe: Annotated[
        Path | None, typer.Option(metavar="RECIPE.toml", help="In place of the configured.")
    ] = None,
    since: filters.Since = None,
    again: Annotated[bool, typer.Option("--again", help="Run even if nothing has changed.")] = False,
    jobs: shell.Jobs = None,
    cluster: shell.Cluster = None,
) -> None:
    """Export labels, build, qualify against the model in service, and start the shadow if it is better.

    Ends with 0 if each tool got a new shadow, 1 if any did not and says why, and 2 on an error.
    """
    from fabinspect.errors import InputError
    from fabinspect.parallel import workers
    from fabinspect.progress import stderr
    from fabinspect.service.config import Config, Retraining
    from fabinspect_training.retraining.job import Job

    settings = Config.read(config)
    names = tools or [name for name, tool in settings.tools.items() if tool.retrain]
    if not names:
        raise InputError(f"name a tool, or give some in {config} a table such as [tools.NAME.retrain]")
    given = {"recipe": recipe} if recipe else {}
    plans = {name: (settings.tool(name).retrain or Retraining()).model_copy(update=given) for name in names}
    exit_code = 0
    with workers(jobs, cluster):
        for name, plan in plans.items():
            try:
                conclusion = Job(settings, name, plan, filters.moment(since), again).run()
            except InputError as error:  # the other tools still have their turn
                stderr.print(f"error: {name}: {error}")
                exit_code = shell.WRONG_CALL
            else:
                typer.echo(f"{name}: {conclusion.words}")
                exit_code = max(exit_code, int(not conclusion.is_shadowing))
    raise typer.Exit(exit_code)
