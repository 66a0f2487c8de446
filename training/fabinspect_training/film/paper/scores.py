"""The paper's measures of accuracy. Arrays are shaped (spectra, layers)."""

import numpy as np

from fabinspect.arrays import Array


def layer_rmse_nm(error_nm: Array) -> Array:
    return np.asarray(np.sqrt(np.mean(error_nm**2, axis=0)))


def r_squared(predicted: Array, actual: Array) -> Array:
    """The share of each column's variance that is explained; 0 where there is none to explain."""
    variance, error = actual.var(axis=0), np.mean((predicted - actual) ** 2, axis=0)
    return np.asarray(1 - np.divide(error, variance, out=np.ones_like(error), where=variance > 0))
