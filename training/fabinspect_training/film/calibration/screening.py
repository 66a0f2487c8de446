"""Finding references that must not be learned from."""

from collections.abc import Sequence

import numpy as np

from fabinspect.arrays import SIGMA_PER_MAD, Array
from fabinspect.errors import InputError
from fabinspect.inspectors.film.fit import Prior, invert
from fabinspect.inspectors.film.light.optics import Optics
from fabinspect.inspectors.film.light.stack import Stack
from fabinspect.inspectors.film.settings import FEW_LAYERS, Settings
from fabinspect_training.film.calibration.pooling import Evidence
from fabinspect_training.film.references import References

MIN_REFERENCES_FEW, MIN_REFERENCES_MANY = 4, 10
MAX_REFERENCES = 500
MAX_LEFT_OUT = 1 / 3
STRAY_SIGMAS, STRAY_NM = 8, 2.0
CONFLICT_TIMES, CONFLICT_SIGMAS = 2.2, 7  # both of which its cost must exceed
UNIT_TIMES, UNIT_RMS = 5, 0.03
BETTER_MATCH = 25  # in chi squared, by which another row's labels must suit a spectrum
MISFIT_TIMES, MISFIT_RMS = 2.0, 0.003  # both of which a reference's residual must exceed


def check_count(count: int, settings: Settings, where: str) -> None:
    layers = len(settings.unknown_layers)
    least = MIN_REFERENCES_MANY if layers > FEW_LAYERS else MIN_REFERENCES_FEW
    if count < least:
        raise InputError(
            f"too few references: the labels end at {where} with {count} that can be used, and this "
            f"stack needs at least {least}. Add more, or build with no --data"
        )
    if count > MAX_REFERENCES:
        raise InputError(
            f"too many references: {count:,}, and the limit is {MAX_REFERENCES}. Keep the newest"
        )


def check_units(stack: Stack, references: References) -> None:
    """A wide range lets angstroms pass for nanometres, but the spectrum does not."""
    optics = Optics(stack, references.grid)
    for sample, signal, labels in zip(
        references.samples, references.signals, references.thickness_nm, strict=True
    ):
        as_nm, as_angstroms = ((signal - optics.signal(labels / size)).std() for size in (1, 10))
        if as_nm > max(UNIT_TIMES * as_angstroms, UNIT_RMS):
            raise InputError(
                f"{sample.where}: its spectrum fits a tenth of its labels: are they in angstroms?"
            )


def stray_labels(references: References, settings: Settings) -> dict[int, str]:
    """References with one layer far from the others': a slip of the pen, or an outlier wafer."""
    if len(settings.unknown_layers) <= FEW_LAYERS:
        return {}
    away = references.thickness_nm - np.median(references.thickness_nm, axis=0)
    sigma = SIGMA_PER_MAD * np.maximum(np.median(np.abs(away), axis=0), np.median(np.abs(away)))
    # A wafer that is thick all over is no stray, so each is also measured by its own layers.
    scale = np.maximum(1, SIGMA_PER_MAD * np.median(np.abs(away) / (sigma + 1e-9), axis=1, keepdims=True))
    strays = np.argwhere(np.abs(away) > np.maximum(STRAY_SIGMAS * sigma * scale, STRAY_NM))
    numbers = np.array(settings.unknown_layers) + 1
    return {
        int(row): f"its layer_{numbers[i]}_nm is {away[row, i]:+.1f} nm from the others'" for row, i in strays
    }


def disagreements(evidence: Sequence[Evidence], process: Prior, label_nm: float) -> dict[int, int | None]:
    """Whose labels disagree with their spectrum, and with whom, if anyone, they seem swapped."""
    rms = np.array([each.residual.std() for each in evidence])
    costs = np.array([_cost(each, process, label_nm) for each in evidence])
    degrees = max(np.median(costs), 4)  # such costs follow chi squared, roughly
    is_bad = costs > max(CONFLICT_TIMES * degrees, degrees + CONFLICT_SIGMAS * np.sqrt(2 * degrees))
    is_bad |= rms > max(MISFIT_TIMES * np.median(rms), MISFIT_RMS)
    found: dict[int, int | None] = dict.fromkeys(np.flatnonzero(is_bad).tolist())
    labels_nm = np.array([each.labels_nm for each in evidence])
    layers = labels_nm.shape[1]
    unseen = _chi_squared(labels_nm - process.mean[:layers], invert(process.precision), label_nm)
    for i, each in enumerate(evidence):
        # By Bayes's rule, minus twice the log likelihood of this spectrum under each row of labels.
        misses = _misses(each, labels_nm, process, label_nm) - unseen
        if misses[i] - misses.min() > BETTER_MATCH:
            found[i] = int(misses.argmin())
    return {i: match if match in found else None for i, match in found.items()}


def _cost(evidence: Evidence, process: Prior, label_nm: float) -> float:
    """What it takes to reconcile labels and spectrum: errors in the labels, and in all but thickness."""
    layers = len(evidence.labels_nm)
    miss, away = evidence.labels_nm - evidence.x[:layers], (evidence.x - process.mean)[layers:]
    return float(miss @ miss / label_nm**2 + away @ process.precision[layers:, layers:] @ away)


def _misses(evidence: Evidence, labels_nm: Array, process: Prior, label_nm: float) -> Array:
    """The chi squared of each row of labels, against what this spectrum says by itself."""
    own, layers = len(evidence.x), labels_nm.shape[1]
    covariance = invert(evidence.information[:own, :own] + process.precision)[:layers]
    downhill = evidence.downhill[:own] + process.precision @ (process.mean - evidence.x)
    return _chi_squared(labels_nm - evidence.x[:layers] - covariance @ downhill, covariance, label_nm)


def _chi_squared(away_nm: Array, covariance: Array, label_nm: float) -> Array:
    layers = away_nm.shape[1]
    precision = invert(covariance[:layers, :layers] + label_nm**2 * np.eye(layers))
    total: Array = (away_nm @ precision * away_nm).sum(axis=1)
    return total
