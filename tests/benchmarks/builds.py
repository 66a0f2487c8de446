"""`fabinspect-train build` for each kind on one core, at a small effort and at ten times that."""

import shutil
import tempfile
from pathlib import Path

from fabinspect.bundle import locate
from tests.benchmarks.measure import Row, command, grown

LAYOUT = """
kind = "layout"
[library]
paper_patterns = 0
marginal_patterns = {tiles}
image_tiles = {images}
held_out_image_tiles = 2
[training]
risk_steps = {steps}
image_steps = {steps}
fine_tune_steps = {images}
"""


def shipped(name):
    return (locate(name) / "recipe.toml").read_text()


def recipes(times):
    """What is built, how much of it, and the recipe."""
    yield "oxide-on-si", f"0 to {500 * times} nm", shipped("oxide-on-si").replace("500]", f"{500 * times}]")
    yield "nand-200", f"{800 * times} simulations", f"simulations = {800 * times}\n{shipped('nand-200')}"
    simulation = f"[simulation]\nimages_per_level = {4 * times}"
    yield "zno-nanograss", f"{20 * times} images", f"{shipped('zno-nanograss')}\n{simulation}"
    effort = f"[effort]\nclean_samples = {10 * times}"
    yield "die-to-die", f"{10 * times} pairs", f'kind = "frames"\nmode = "die-to-die"\n{effort}'
    scans = f"{shipped('bridge-scan')}\n{effort}\ncluttered_scans = {10 * times}"
    yield "bridge-scan", f"{20 * times} scans", scans
    yield "nil-risk", f"{8 * times} tiles", LAYOUT.format(tiles=8 * times, images=2 * times, steps=10 * times)


def built(folder, name, size, recipe):
    (folder / "recipe.toml").write_text(recipe)
    options = ["--out", folder / "out", "--jobs", "1"]
    build_s, memory_mb = command("fabinspect-train", "build", folder / "recipe.toml", *options)
    return Row(f"Building `{name}`, {size}", build_s, memory_mb=memory_mb)


def rows():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copy(locate("nand-200") / "nand_stack.csv", folder)
        for small, large in zip(recipes(1), recipes(10), strict=True):
            yield (first := built(folder, *small))
            yield grown(built(folder, *large), first)
