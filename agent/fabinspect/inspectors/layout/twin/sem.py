"""The virtual SEM image: a dark floor, bright rims and grey tops."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fabinspect.arrays import Array, Map
from fabinspect.inspectors.layout.maps import as_map
from fabinspect.inspectors.layout.twin.process import Sem


def brightness(edge_nm: Any, sem: Sem, filled: Any = 1.0, tanh: Callable[[Any], Any] = np.tanh) -> Any:
    """At a signed distance from an edge. A sunken top is darker. Torch passes its own `tanh`."""
    onto_rim = (1 + tanh(edge_nm / sem.beam_nm)) / 2
    onto_top = (1 + tanh((edge_nm - sem.rim_nm) / sem.beam_nm)) / 2
    top = sem.top * (3 + filled) / 4
    return sem.floor + (sem.rim - sem.floor) * onto_rim + (top - sem.rim) * onto_top


def printed(image: Map, sem: Sem) -> Array:
    """Where a noise-free image shows resist."""
    return np.asarray(image > brightness(0.0, sem))


def with_noise(image: Map, sem: Sem, rng: np.random.Generator) -> Map:
    return as_map(image + sem.noise * rng.standard_normal(image.shape, np.float32))
