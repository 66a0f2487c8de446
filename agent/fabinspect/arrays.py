"""What the numerical code of every kind shares. Docstrings and comments give an array's axes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

Map = NDArray[np.float32]
"""An image, or a stack of them."""

SIGMA_PER_MAD = 1.4826  # a normal distribution's standard deviation over its median absolute deviation
