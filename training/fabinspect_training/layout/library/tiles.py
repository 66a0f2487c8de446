"""The pattern library as tiles solved by the twin, split so that no pattern is on two sides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fabinspect.arrays import Map
from fabinspect.inspectors.layout.geometry.box import Box
from fabinspect.inspectors.layout.geometry.edges import Edges
from fabinspect.inspectors.layout.geometry.raster import rasterise
from fabinspect.inspectors.layout.geometry.strokes import outline
from fabinspect.inspectors.layout.maps import PIXEL_NM, TILE_NM, coarsen
from fabinspect.inspectors.layout.networks.familiarity import intricacy
from fabinspect.inspectors.layout.networks.inputs import image_fields
from fabinspect.inspectors.layout.twin.chain import solve, wall_bias_nm
from fabinspect.inspectors.layout.twin.variation import failure_rates, noisy_image
from fabinspect.parallel import in_parallel
from fabinspect_training.layout.library import marginal_patterns
from fabinspect_training.layout.paper import patterns
from fabinspect_training.layout.recipe import LayoutRecipe

Part = Literal["train", "calibrate", "test"]
PARTS: tuple[Part, ...] = ("train", "calibrate", "test")
WINDOW = Box.around(0, 0, TILE_NM)

Halves = NDArray[np.float16]


class Images(NamedTuple):
    """At 1 nm, and so kept only for some tiles."""

    inputs: Sequence[Halves]  # of the recipe's image network
    clean: Halves
    noisy: Halves


@dataclass(frozen=True)
class SolvedTile:
    pattern: str
    edges: Edges
    density: float
    cover: Halves
    intricacy: float
    rates: Halves  # by class, stage and cell
    images: Images | None


class _Order(NamedTuple):
    pattern: str
    variant: int
    seed: Sequence[int]
    with_images: bool


def solved_tiles(recipe: LayoutRecipe, part: Part, *, only_imaged: bool = False) -> list[SolvedTile]:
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
    orders = [_Order(*names[n], (recipe.seed, PARTS.index(part), n), n in imaged) for n in chosen]
    return in_parallel(partial(_simulate, recipe), orders, f"Twin ({part})")


def raster(edges: Edges) -> Map:
    return rasterise(edges, WINDOW, (TILE_NM, TILE_NM))


def paper_variants(recipe: LayoutRecipe, part: Part) -> Iterator[tuple[str, int]]:
    names = np.random.default_rng(recipe.seed).permutation(list(patterns.PATTERNS)).tolist()
    names = names[: recipe.library.paper_patterns]
    held = round(len(names) * recipe.library.held_out)
    shares = {"test": names[:held], "calibrate": names[held : 2 * held], "train": names[2 * held :]}
    return ((name, variant) for name in shares[part] for variant in range(len(patterns.VARIANTS)))


def _simulate(recipe: LayoutRecipe, order: _Order) -> SolvedTile:
    name, variant, seed, with_images = order
    rng = np.random.default_rng(seed)
    edges = outline(
        patterns.draw(name, variant) if name in patterns.PATTERNS else marginal_patterns.draw(rng)
    )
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
    finest = float(intricacy(edges, WINDOW).max())
    return SolvedTile(name, edges, density, cover, finest, rates, images)
