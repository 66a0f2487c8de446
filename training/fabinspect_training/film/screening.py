"""Finding references that must not be learned from."""

import numpy as np

from fabinspect.errors import InputError
from fabinspect.inspectors.film.settings import FEW_LAYERS, Settings
from fabinspect.inspectors.film.simd import Array
from fabinspect_training.film.references import References

MIN_REFERENCES_FEW, MIN_REFERENCES_MANY = 4, 10
MAX_REFERENCES = 500
MAX_LEFT_OUT = 1 / 3
MAD_TO_SIGMA = 1.4826
STRAY_SIGMAS, STRAY_NM = 8, 2.0
CONFLICT_SIGMAS = 6
MISFIT_TIMES, MISFIT_RMS = 2.0, 0.003  # both of which a reference's residual must exceed


def check_count(count: int, settings: Settings, where: str) -> None:
    layers = len(settings.unknown_layers)
    least = MIN_REFERENCES_MANY if layers > FEW_LAYERS else MIN_REFERENCES_FEW
    if count < least:
        raise InputError(
            f"too few references: the labels end at {where} with {count} that can be used, and {layers} "
            f"unknown layer{'s need' if layers > 1 else ' needs'} at least {least}. Add more, or build with no --data"
        )
    if count > MAX_REFERENCES:
        raise InputError(
            f"too many references: {count:,}, and the limit is {MAX_REFERENCES}. Keep the newest"
        )


def stray_labels(references: References, settings: Settings) -> dict[int, str]:
    """References with one layer far from the others': a slip of the pen, or an outlier, and no usual wafer."""
    if len(settings.unknown_layers) <= FEW_LAYERS:
        return {}
    away = references.thickness_nm - np.median(references.thickness_nm, axis=0)
    sigma = MAD_TO_SIGMA * np.maximum(np.median(np.abs(away), axis=0), np.median(np.abs(away)))
    # A wafer that is thick all over is no stray, so each is also measured by its own layers.
    scale = np.maximum(1, MAD_TO_SIGMA * np.median(np.abs(away) / (sigma + 1e-9), axis=1, keepdims=True))
    strays = np.argwhere(np.abs(away) > np.maximum(STRAY_SIGMAS * sigma * scale, STRAY_NM))
    return {
        int(
            row
        ): f"its layer_{settings.unknown_layers[i] + 1}_nm is {away[row, i]:+.1f} nm from the other references'"
        for row, i in strays
    }


def misfits(rms: Array) -> Array:
    too_large: Array = rms > max(MISFIT_TIMES * np.median(rms), MISFIT_RMS)
    return too_large


def conflicts(costs: Array) -> Array:
    """Whose labels and spectrum cost far more to reconcile than most. Such costs follow chi squared."""
    degrees = max(np.median(costs), 4)
    too_large: Array = costs > degrees + CONFLICT_SIGMAS * np.sqrt(2 * degrees)
    return too_large
