"""The types that pass between the stages."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Map = NDArray[np.float32]
"""An image, or a stack of them."""

Model = Callable[..., list[NDArray[Any]]]
"""An ONNX graph, called with its inputs in order."""
