"""A layout bundle's model card."""

from collections.abc import Sequence

from fabinspect.inspectors.layout.geometry.slivers import SLIVER_NM
from fabinspect.inspectors.layout.settings import Settings
from fabinspect.inspectors.layout.twin.process import Process
from fabinspect_training.layout.adaptation.marked_layouts import MarkedLayout
from fabinspect_training.layout.evaluation import accuracy
from fabinspect_training.layout.networks.image_training import ImageModel
from fabinspect_training.layout.recipe import LayoutRecipe

DEFAULT_CONSTANTS = "**Its process constants are not calibrated to a real imprint line.**"
CARD = """
Finds where a GDSII or OASIS layer may bridge, pinch or void in nanoimprint. Drawn shapes are the final
resist's {recipe.tone}. A place that fails in {recipe.hotspot_probability:.0%} of imprints is a hotspot.

{constants}
Its probabilities are those of the process twin, and are only as true to a line as the constants are.

It was trained on {tiles} simulated tiles, and on {labels} labelled hotspots in {layouts} layouts.
It gives `review` for long-range densities above {recipe.library.max_density:g}, for patterns with more
outline than lines at a pitch of {pitch_nm:.0f} nm, and for shapes or gaps under {sliver_nm} nm.

Against the twin, on {test_tiles} simulated tiles of other patterns:

- average precision over 16 nm cells: {precisions}
- the {recipe.method} image network before its fine-tune: {before}
- after it: {after}
"""


def describe(
    recipe: LayoutRecipe,
    settings: Settings,
    layouts: Sequence[MarkedLayout],
    tile_counts: tuple[int, int],
    precisions: dict[str, float],
    image: ImageModel,
) -> str:
    """The tiles counted are those of the training and of the test."""
    is_default = recipe.process == Process()
    return CARD.format(
        recipe=recipe,
        constants=DEFAULT_CONSTANTS if is_default else "Its process constants are the recipe's.",
        tiles=tile_counts[0],
        labels=sum(len(layout.marks) for layout in layouts),
        layouts=len(layouts),
        pitch_nm=2 / settings.max_intricacy_per_nm,
        sliver_nm=SLIVER_NM,
        test_tiles=tile_counts[1],
        precisions=accuracy.listed(precisions),
        before=image.before_fine_tune,
        after=image.after_fine_tune,
    )
