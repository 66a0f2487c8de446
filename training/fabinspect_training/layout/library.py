"""The pattern library as tiles solved by the twin, split so that no pattern is on two sides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

from fabinspect.inspectors.layout.familiarity import intricacy
from fabinspect.inspectors.layout.fields import image_fields
from fabinspect.inspectors.layout.geometry import outline
from fabinspect.inspectors.layout.maps import PIXEL_NM, TILE_NM, Map, coarsen
from fabinspect.inspectors.layout.raster import Edges, rasterise
from fabinspect.inspectors.layout.twin.chain import solve, wall_bias_nm
from fabinspect.inspectors.layout.twin.variation import failure_rates, noisy_image
from fabinspect.progress import track
from fabinspect_training.layout import marginal
from fabinspect_training.layout.paper import patterns
from fabinspect_training.layout.recipe import LayoutRecipe

Part = Literal["train", "calibrate", "test"]
PARTS: tuple[Part, ...] = ("train", "calibrate", "test")
ORIGIN_NM = (-TILE_NM / 2, -TILE_NM / 2)

Halves = NDArray[np.float16]


class Images(NamedTuple):
    """At 1 nm, and so kept only for some tiles."""

    inputs: Sequence[Halves]  # of the recipe's image network
    clean: Halves
    noisy: Halves


@dataclass(frozen=True)
class Tile:
    pattern: str
    edges: Edges
    density: float
    cover: Halves
    intricacy: float
    rates: Halves  # by class, stage and cell
    images: Images | None


def tiles(recipe: LayoutRecipe, part: Part, *, only_imaged: bool = False) -> list[Tile]:
    """Every variant of the part's share of the paper's patterns, and its own marginal ones."""
    library = recipe.library
    marginals, with_images = library.marginal_patterns, library.image_tiles
    if part != "train":
        marginals = max(round(marginals * library.held_out), 2)
        with_images = library.held_out_image_tiles
    names = [*paper_variants(recipe, part), *((f"marginal-{part}-{n}", 0) for n in range(marginals))]
    # Half of the image tiles come from either end of the list: the paper's patterns, and marginal ones.
    order = np.random.default_rng(recipe.seed).permutation(len(names) - marginals)[: with_images // 2]
    imaged = {*order.tolist(), *range(len(names) - with_images + len(order), len(names))}
    chosen = [n for n in range(len(names)) if n in imaged or not only_imaged]
    jobs = (
        delayed(_simulate)(*names[n], recipe, (recipe.seed, PARTS.index(part), n), n in imaged)
        for n in chosen
    )
    return list(track(Parallel(return_as="generator")(jobs), f"Twin ({part})", len(chosen)))


def raster(edges: Edges) -> Map:
    return rasterise(edges, ORIGIN_NM, (1, 1), (TILE_NM, TILE_NM))


def paper_variants(recipe: LayoutRecipe, part: Part) -> Iterator[tuple[str, int]]:
    names = np.random.default_rng(recipe.seed).permutation(list(patterns.PATTERNS)).tolist()
    names = names[: recipe.library.paper_patterns]
    held = round(len(names) * recipe.library.held_out)
    shares = {"test": names[:held], "calibrate": names[held : 2 * held], "train": names[2 * held :]}
    return ((name, variant) for name in shares[part] for variant in range(len(patterns.VARIANTS)))


def _simulate(name: str, variant: int, recipe: LayoutRecipe, seed: Sequence[int], with_images: bool) -> Tile:
    rng = np.random.default_rng(seed)
    edges = outline(patterns.draw(name, variant) if name in patterns.PATTERNS else marginal.draw(rng))
    drawn, density = raster(edges), rng.uniform(0, recipe.library.max_density)
    process = recipe.process
    solution = solve(drawn, density, process)
    rates = failure_rates(solution, rng).astype(np.float16)
    images = None
    if with_images:
        inputs = (
            [solution.physics_maps()]
            if recipe.method == "paper"
            else image_fields(drawn, density, process, wall_bias_nm(process))
        )
        images = Images(
            [field.astype(np.float16) for field in inputs],
            solution.image().astype(np.float16),
            noisy_image(solution, rng).astype(np.float16),
        )
    cover = coarsen(drawn, PIXEL_NM).astype(np.float16)
    finest = float(intricacy(edges, ORIGIN_NM, (TILE_NM, TILE_NM)).max())
    return Tile(name, edges, density, cover, finest, rates, images)
