"""The network for a few unknown layers: the distance from a spectrum to each of a simulated library."""

import numpy as np

from fabinspect.arrays import Array
from fabinspect.inspectors.film.few.library import ROWS, Library, Space, scattered_rows
from fabinspect.inspectors.film.light.optics import Grid, Optics
from fabinspect.inspectors.film.light.stack import Stack
from fabinspect.inspectors.film.settings import Settings
from fabinspect_training.draft import Graph
from fabinspect_training.export import from_text

MIN_WAVELENGTHS = 24


def nearest_network(stack: Stack, settings: Settings) -> tuple[Graph, dict[str, Array]]:
    """A regression would average fringes that look alike; distances keep each as a start for the fit."""
    wavelengths = max(MIN_WAVELENGTHS, ROWS // len(settings.angles_deg))
    network_nm = stack.table_nm[scattered_rows(len(stack.table_nm), wavelengths)]
    space = Space.of(stack, settings)
    entries = space.entries()
    library = Library.simulate(Optics(stack, Grid.of(settings, network_nm)), space, entries)
    graph = from_text(
        f"""nearest (float[batch, {library.features.shape[1]}] features)
            => (float[batch, {len(entries)}] distances) {{
            own = ReduceSumSquare <keepdims = 1> (features, last_axis)
            partial = Gemm <alpha = -2.0> (features, library, squares)
            total = Add (partial, own)
            positive = Abs (total)
            distances = Sqrt (positive)
        }}""",
        {"library": library.features.T.copy(), "squares": library.squares, "last_axis": np.array([1])},
        [library.features[:1] * 0.9],
    )
    return graph, {"network_nm": network_nm, "entries": entries, "slack": np.array(library.slack)}
