"""`fabinspect-train layout ...`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fabinspect.cli import shell
from fabinspect.errors import InputError

if TYPE_CHECKING:
    from fabinspect.bundle import Bundle
    from fabinspect.inspectors.layout.geometry.layer import Layer

app = typer.Typer(no_args_is_help=True)

LayoutFile = Annotated[Path, typer.Argument(metavar="LAYOUT", help="A GDSII or OASIS file.")]
LayoutModel = Annotated[str, typer.Option("--model", metavar="MODEL", help="Whose constants to use.")]


@app.command()
def stages(
    layout: LayoutFile,
    at: Annotated[str, typer.Option(metavar="X,Y", help="The tile's centre, in um.")],
    out: Annotated[Path, typer.Option(metavar="FILE.png")] = Path("stages.png"),
    cell: shell.Cell = None,
    layer: shell.Layer = None,
    model: LayoutModel = "nil-risk",
) -> None:
    """Draw one tile at every stage of the process twin."""
    from fabinspect.inspectors.layout.geometry.box import Box
    from fabinspect.inspectors.layout.maps import TILE_NM
    from fabinspect.inspectors.layout.networks.virtual_sem import predict
    from fabinspect.inspectors.layout.scan.survey import Survey
    from fabinspect.inspectors.layout.settings import Settings
    from fabinspect.inspectors.layout.twin.chain import solve
    from fabinspect_training.layout.evaluation.stage_pictures import picture

    try:
        x, y = (round(float(um) * 1000) for um in at.split(","))
    except (ValueError, OverflowError):
        raise InputError(f"--at: give X,Y in um, not {at!r}") from None
    bundle = _bundle(model)
    settings = bundle.settings(Settings)
    chosen = _layer(layout, cell, layer)
    tile = Box.around(x, y, TILE_NM)
    drawn, density = Survey.whole(chosen, tile, settings).raster(tile, 1)
    prediction = predict(bundle.network("image"), settings, drawn, density)
    title = f"{chosen.cell}, layer {chosen.name}, at ({at}) µm amid density {density:.2f}"
    picture(solve(drawn, density, settings.process), prediction, title).savefig(out, format="png")
    print(out)


@app.command()
def calibrate(
    layout: LayoutFile,
    registration: Annotated[Path, typer.Argument(metavar="REGISTRATION.json", help="Where each image lies.")],
    rows: Annotated[int | None, typer.Option(min=32, help="Use this many rows, to drop a banner.")] = None,
    cell: shell.Cell = None,
    layer: shell.Layer = None,
    model: LayoutModel = "nil-risk",
) -> None:
    """Fit the exposure and SEM constants to images, and print them as tables for a recipe."""
    from fabinspect.inspectors.layout.settings import Settings
    from fabinspect_training.layout.adaptation import sem_calibration

    settings = _bundle(model).settings(Settings)
    views = sem_calibration.read_views(registration, _layer(layout, cell, layer), settings, rows)
    process, agreements = sem_calibration.calibrate(views, settings.process)
    for image, before, after in agreements:
        print(f"# {image!r}: correlation on held-out squares {before:.3f} before, {after:.3f} after")
    print(sem_calibration.as_toml(process))


@app.command()
def compare(
    model: LayoutModel = "nil-risk",
    plot: Annotated[Path, typer.Option(metavar="FILE.png", help="The reliability plot.")] = Path(
        "reliability.png"
    ),
    paper: Annotated[bool, typer.Option(help="Also train the paper's U-Net, which takes minutes.")] = True,
    jobs: shell.Jobs = None,
    cluster: shell.Cluster = None,
) -> None:
    """Score a bundle against the twin, beside blur and threshold and the paper's method."""
    from fabinspect.parallel import workers
    from fabinspect_training.layout.comparison import Comparison, paper_lines

    with workers(jobs, cluster):
        comparison = Comparison(_bundle(model))
        print(*comparison.lines(), sep="\n", flush=True)
        comparison.reliability().savefig(plot, format="png")
        if paper:
            print(*paper_lines(comparison.recipe), sep="\n")


def _bundle(model: str) -> "Bundle":
    from fabinspect.bundle import Bundle, locate

    bundle = Bundle(locate(model))
    if bundle.manifest.kind != "layout":
        raise InputError(f"{model} is a model for {bundle.manifest.kind}, not for layouts")
    return bundle


def _layer(path: Path, cell: str | None, layer: str | None) -> "Layer":
    from fabinspect.inspectors.layout.files import read
    from fabinspect.inspectors.layout.geometry.layer import Layer

    return Layer(read(path, {}).layout, cell, layer)
