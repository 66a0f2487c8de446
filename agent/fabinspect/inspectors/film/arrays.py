"""The type of every array here. Docstrings and comments give the axes."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
