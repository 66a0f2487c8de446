"""Complex arithmetic with no branch and no library call, which the compiler can vectorise."""

import math
from typing import Any

import numpy as np
from numba import njit

from fabinspect.arrays import Array

BLOCK = 32  # points that go through the kernel together
FAST: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "nogil": True}
inlined = njit(**FAST, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)

OPAQUE = -40.0  # exp(-40) is lost in rounding
# Taylor series, highest power first, each good to 1e-14 over the range that `exp` gives it.
_SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in reversed(range(7)))
_COSINE = tuple((-1) ** n / math.factorial(2 * n) for n in reversed(range(8)))
_EXP = tuple(1 / math.factorial(n) for n in reversed(range(7)))


@inlined
def get(memory: Array, row: int, at: int) -> complex:
    return complex(memory[row, at], memory[row, at + BLOCK])


@inlined
def put(memory: Array, row: int, at: int, z: complex) -> None:
    memory[row, at] = z.real
    memory[row, at + BLOCK] = z.imag


@inlined
def dot(a: complex, b: complex) -> float:
    """Re(a* b)."""
    return a.real * b.real + a.imag * b.imag


@inlined
def inverse(z: complex) -> complex:
    return z.conjugate() * (1 / (z.real**2 + z.imag**2))


@inlined
def sqrt(z: complex) -> complex:
    """The root of a wave that travels, or decays, downwards."""
    larger = math.sqrt((math.sqrt(dot(z, z)) + abs(z.real)) / 2)
    smaller = z.imag / (2 * larger)
    return complex(larger if z.real >= 0 else smaller, smaller if z.real >= 0 else larger)


@inlined
def exp(z: complex) -> complex:
    """Series for a small fraction of z, squared back up."""
    turns = z.imag / (2 * math.pi)
    quarter = (turns - np.rint(turns)) * (math.pi / 2)
    w = complex(_series(_COSINE, quarter * quarter), quarter * _series(_SINE, quarter * quarter))
    w *= w
    size: float = _series(_EXP, (max(OPAQUE, z.real)) / 256)
    for _ in range(8):
        size *= size
    return size * (w * w)


@inlined
def _series(coefficients: tuple[float, ...], x: float) -> float:
    total = 0.0
    for i in range(len(coefficients)):
        total = total * x + coefficients[i]
    return total
