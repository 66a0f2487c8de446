from pathlib import Path
from typing import Annotated

import typer


def schemas(out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write them in.")]) -> None:
    """Write the JSON Schema of every MQTT message."""
    import json

    from fabinspect.exports.schemas import schemas

    out.mkdir(parents=True, exist_ok=True)
    for name, schema in schemas().items():
        (out / f"{name}.json").write_text(json.dumps(schema, indent=2) + "\n")
        typer.echo(out / f"{name}.json")
