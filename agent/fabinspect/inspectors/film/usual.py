"""Whether a stack is like those that the model was built for, however well it fits."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from fabinspect.arrays import Array
from fabinspect.inspectors.film.estimate import Estimate
from fabinspect.inspectors.film.settings import FEW_LAYERS, Settings

PARTS = ("top", "middle", "bottom")
LAYER_ALLOWANCE = 1.4  # one of hundreds of layers strays further by chance than their mean does


class Usual:
    """Averages of the parameters, each held to the spread that the bundle's prior gives it."""

    def __init__(self, settings: Settings, arrays: Mapping[str, Array]) -> None:
        self.mean, covariance = arrays["mean"], arrays["covariance"]
        self.layers = len(settings.unknown_layers)
        self.names, members, allowances = zip(*_averages(settings, len(self.mean)), strict=True)
        self.shares = np.zeros((len(members), min(len(self.mean), 2 * self.layers)), np.float32)
        for shares, member in zip(self.shares, members, strict=True):
            shares[member] = 1 / len(member)
        self.is_index = self.shares[:, self.layers :].sum(axis=1) > 0
        size = self.shares.shape[1]
        self.sigma = np.sqrt(((self.shares @ covariance[:size, :size]) * self.shares).sum(axis=1))
        self.limit = self.sigma * settings.usual_sigmas * allowances
        self.source = "the references'" if settings.references else "the recipe's"

    def check(self, x: Array, estimate: Estimate) -> None:
        """An index that drifts also counts as misfit: it is the model that has aged, not the wafer."""
        shifts = self.shares @ (x - self.mean)[: self.shares.shape[1]].astype(np.float32)
        ratios = np.abs(shifts) / self.limit
        estimate.misfit = max(estimate.misfit, float(ratios[self.is_index].max(initial=0)))
        first = 0
        if ratios[self.layers :].max(initial=0) > 1:  # against so wrong a prior, no layer can be singled out
            estimate.outliers, first = (), self.layers
        if ratios[worst := first + int(ratios[first:].argmax())] > 1:
            size = f"{shifts[worst]:+.3f}" if self.is_index[worst] else f"{shifts[worst]:+.2f} nm"
            estimate.oddity = (
                f"the stack is far outside {self.source} spread: {self.names[worst]} is {size} "
                f"from the usual, or {abs(shifts[worst]) / self.sigma[worst]:.0f} sigma"
            )


def _averages(settings: Settings, parameters: int) -> Iterator[tuple[str, Sequence[int] | Array, float]]:
    materials = np.array([settings.layers[i].material for i in settings.unknown_layers])
    is_many = len(materials) > FEW_LAYERS
    for i, layer in enumerate(settings.unknown_layers):
        yield f"layer {layer + 1}", [i], LAYER_ALLOWANCE if is_many else 1
    if not is_many:
        return
    yield "the mean layer", range(len(materials)), 1
    for material in dict.fromkeys(materials):
        own = np.flatnonzero(materials == material)
        yield f"the mean {material} layer", own, 1
        if parameters > len(materials):
            yield f"the index of {material}", len(materials) + own, 1
        if len(own) > len(PARTS):
            for part, members in zip(PARTS, np.array_split(own, len(PARTS)), strict=True):
                yield f"the mean {material} layer in the {part} third", members, 1.1
