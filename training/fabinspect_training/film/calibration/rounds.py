"""Calibrating the optics, the noise and the spread of wafers together, on the references.

Each round fits every reference to its spectrum and its labels, and linearises there. On those
linear models, what all wafers share is solved for exactly, and the variances take a few steps.
"""

from dataclasses import replace
from itertools import compress

import numpy as np
from joblib import Parallel, delayed
from scipy.ndimage import gaussian_filter1d

from fabinspect.arrays import Array
from fabinspect.errors import InputError
from fabinspect.inspectors.film.fit import Prior, fit, invert
from fabinspect.inspectors.film.light.optics import Optics
from fabinspect.inspectors.film.light.stack import Stack
from fabinspect.inspectors.film.many.approach import approach, rows_above, scan_phase
from fabinspect.inspectors.film.many.artefacts import Measurement
from fabinspect.inspectors.film.settings import FEW_LAYERS, Settings
from fabinspect.progress import track
from fabinspect_training.film.calibration import screening
from fabinspect_training.film.calibration.pooling import Evidence, Pooled, pool
from fabinspect_training.film.calibration.shared import NUDGE, WIDTHS, Shared
from fabinspect_training.film.calibration.spread import Spread
from fabinspect_training.film.calibration.variation import NOISE_INFLATION, Variation, expected_artefacts
from fabinspect_training.film.recipe import Process
from fabinspect_training.film.references import References

PIONEERS = 9  # references that find the constants roughly, long wavelengths first
PIONEER_SHARES = (0.6, 0.6, 0.45, 0.35, 0.28, 0)  # of the longest wavelength
ROUNDS, VARIANCE_STEPS = 4, 2
INDEX_SWING = 0.15  # how far the recipe's n may be from the truth
STEPS, TOLERANCE = 2, 20
FIRST_NOISE, LEAST_NOISE = 0.1, 2e-4
NOISE_ROWS = 12  # over which the noise is smoothed
PIONEER_INFLATION, INFLATION = 3.0, 1.3  # on the noise, while the model is still being found
LABEL_NM, LABEL_SHARE = 0.15, 0.002  # a first guess at the labels' noise
LEAST_LABEL_NM = 0.01
MEAN_INDEX_SHARE = 0.1  # of its variance between wafers: a material's level of n belongs to its constants
MEAN_NM = 3.0  # how little is known of a layer's mean, beyond its labels
NEGLIGIBLE = 0.25  # of the noise


def calibrate(
    stack: Stack, varying: int, references: References, settings: Settings, process: Process
) -> tuple[Variation, References]:
    """The calibrated model, and the references that it learned from."""
    screening.check_units(stack, references)
    problems = screening.stray_labels(references, settings)
    usable = [i for i in range(len(references)) if i not in problems]
    screening.check_count(len(usable), settings, references.samples[-1].where)
    calibration = _Calibration(stack, varying, references.without(problems), process)
    pioneers = np.unique(np.linspace(0, len(usable) - 1, PIONEERS).astype(int))
    rounds = [(pioneers, share) for share in PIONEER_SHARES] + [(np.arange(len(usable)), None)] * ROUNDS
    for who, share in track(rounds, "Calibrating the optics"):
        left_out = calibration.round(who, share)
    for i, match in left_out.items():
        hint = "" if match is None else f" (swapped with {references.samples[usable[match]].file.name}?)"
        problems[usable[i]] = f"its labels disagree with its spectrum{hint}"
    notes = [
        f"Left out {references.samples[i].where} ({references.samples[i].file.name}): {problems[i]}."
        for i in sorted(problems)
    ]
    if len(problems) > screening.MAX_LEFT_OUT * len(references):
        raise InputError(
            f"{len(problems)} of {len(references)} references cannot be used. {' '.join(notes[:3])}"
        )
    if (rms := np.median(calibration.noise)) > settings.max_residual:
        raise InputError(
            f"the references' spectra do not fit their labels: the residual is {rms:.3f} rms. Check the "
            "recipe's stack, materials and angles, and that the labels are in nm, top layer first"
        )
    kept = references.without(problems)
    return replace(calibration.result(kept), notes=notes), kept


class _Calibration:
    def __init__(self, stack: Stack, varying: int, references: References, process: Process) -> None:
        self.references, self.shared = references, Shared.guess(replace(stack, own_index=True), varying)
        self.layers = layers = len(stack.unknown)
        labels_nm = references.thickness_nm
        self.artefacts, sizes = expected_artefacts(references.grid.channels)
        self.label_nm = LABEL_NM
        if layers <= FEW_LAYERS:  # so little of a spectrum is theirs that nothing else may be free to take it
            self.artefacts, sizes = self.artefacts[:0], sizes[:0]
            self.label_nm += LABEL_SHARE * labels_nm.mean()
        nuisance = np.concatenate([np.ones(varying), sizes])
        self.spread = Spread.expected(stack.materials[stack.unknown], process, nuisance)
        self.mean = np.zeros(len(self.spread.covariance))
        self.mean[:layers] = labels_nm.mean(axis=0)
        unknown = self.spread.covariance.copy()
        unknown[:layers, :layers] += (MEAN_NM + labels_nm.std(axis=0).max()) ** 2 * np.eye(layers)
        unknown[layers : 2 * layers, layers : 2 * layers] *= MEAN_INDEX_SHARE
        self.of_mean = Prior.unbounded(self.mean, invert(unknown))
        self.spread = self.spread.learn_from_labels(labels_nm, self.label_nm / 2, len(set(references.groups)))
        self.noise = np.full(len(references.wavelength_nm), FIRST_NOISE)
        self.inflation = 1.0
        self.x: dict[int, Array] = {}  # of the references that are on the right fringe

    def round(self, who: Array, share: float | None) -> dict[int, int | None]:
        """Pioneers fit the wavelengths above a share of the longest. Returns `screening.disagreements`."""
        evidence = self._examine(who, share)
        process = Prior.unbounded(self.mean, self.spread.precision)
        left_out = screening.disagreements(evidence, process, self.label_nm)
        # If most disagree, it may be the model that is wrong as yet.
        is_bad = np.isin(np.arange(len(who)), list(left_out)) & (len(left_out) <= len(who) / 2)
        evidence = list(compress(evidence, ~is_bad))
        wafers = len({self.references.groups[i] for i in who[~is_bad]})
        for _ in range(VARIANCE_STEPS if share is None else 1):
            process = Prior.unbounded(self.mean, self.spread.precision)
            self.pooled = pooled = pool(evidence, process, self.label_nm, self.of_mean, self.shared)
            self.mean = pooled.mean
            if share is None:
                self.spread = self.spread.learn(pooled.x - pooled.mean, pooled.posterior, wafers)
                self._learn_label_noise(pooled, np.array([each.labels_nm for each in evidence]))
        self.shared = replace(self.shared, weights=pooled.shared_weights)
        self.x = dict(zip(who[~is_bad], pooled.x, strict=True))
        self._learn_noise(np.array([each.residual for each in evidence]), share)
        return left_out

    def result(self, kept: References) -> Variation:
        wafers = len(set(kept.groups))
        covariance = self.spread.for_new_wafers(wafers, len(kept)) + self.pooled.mean_covariance
        stack = self._without_idle_widths(self.shared.stack.with_terms(self.shared.varying))
        # Residuals that neighbours share are the model's error, and do not average out as noise does.
        inflation = NOISE_INFLATION * np.sqrt((1 + self.correlation) / (1 - self.correlation))
        noise = kept.wavelength_nm, self.noise, float(inflation)
        return Variation(stack, self.artefacts, self.mean, covariance, *noise, self.label_nm)

    def _examine(self, who: Array, share: float | None) -> list[Evidence]:
        references, layers = self.references, self.layers
        rows = rows_above(references.grid, share or 0)
        grid = references.grid.take(rows)
        model = Measurement(self.shared.stack, grid, len(self.mean) - len(self.artefacts), self.artefacts)
        noise = np.interp(grid.wavelength_nm, references.wavelength_nm, self.noise) * self.inflation
        of_labels = (np.arange(len(self.mean)) < layers) / self.label_nm**2
        precision = self.spread.precision + np.diag(of_labels)
        labels_nm = np.pad(references.thickness_nm, ((0, 0), (0, len(self.mean) - layers)))
        means = (self.spread.precision @ self.mean + of_labels * labels_nm) @ invert(precision)
        common = (model, self.shared, self.shared.nudged(grid), (1 / noise).astype("f4"))
        evidence: list[Evidence] = Parallel()(
            delayed(_examine)(
                *common,
                references.signals[i][:, rows],
                references.thickness_nm[i],
                Prior.unbounded(means[i], precision),
                self.x.get(i),
                share is None,
            )
            for i in who
        )
        return evidence

    def _learn_label_noise(self, pooled: Pooled, labels_nm: Array) -> None:
        """What is left unexplained of the labels, over the degrees of freedom that the spectra test."""
        tested = self.layers - pooled.posterior.diagonal()[: self.layers].sum() / self.label_nm**2
        variance = np.square(pooled.x[:, : self.layers] - labels_nm).sum() / ((len(labels_nm) - 1) * tested)
        self.label_nm = max(LEAST_LABEL_NM, float(np.sqrt(variance)))

    def _learn_noise(self, residuals: Array, share: float | None) -> None:
        """Wavelengths that are not yet fitted start with more noise than any that are."""
        by_wavelength = residuals.reshape(*residuals.shape[:2], len(set(self.references.grid.angle_deg)), -1)
        variance = gaussian_filter1d(np.square(by_wavelength).mean(axis=(0, 1, 2)), NOISE_ROWS)
        noise = np.sqrt(variance).clip(LEAST_NOISE)
        self.noise = np.pad(noise, (len(self.noise) - len(noise), 0), constant_values=3 * noise.max())
        self.inflation = INFLATION if share is None else PIONEER_INFLATION
        neighbours = np.mean(residuals[..., 1:] * residuals[..., :-1]) if residuals.shape[2] > 1 else 0
        self.correlation = float(np.clip(neighbours / (variance.mean() + LEAST_NOISE**2), 0, 0.9))

    def _without_idle_widths(self, stack: Stack) -> Stack:
        """A width that changes the spectrum by far less than the noise would only slow every fit."""
        grid, x = self.references.grid, self.mean[: stack.first_term]
        for name in WIDTHS:
            sharp = replace(stack, imperfections=stack.imperfections.model_copy(update={name: 0.0}))
            change = Optics(stack, grid).signal(x) - Optics(sharp, grid).signal(x)
            stack = sharp if change.std() < NEGLIGIBLE * np.median(self.noise) else stack
        return stack


def _examine(
    model: Measurement,
    shared: Shared,
    nudged: list[Optics],
    weight: Array,
    signal: Array,
    labels_nm: Array,
    prior: Prior,
    x: Array | None,
    is_late: bool,
) -> Evidence:
    if x is None:
        swing = INDEX_SWING * (np.arange(len(prior.mean)) // len(labels_nm) == 1)
        if is_late:
            x = approach(model, signal, prior.mean, swing, prior)
        else:
            x = scan_phase(model, signal, prior.mean, swing)
    x = fit(model, signal, weight, x, prior, STEPS, TOLERANCE).x
    modelled, slopes = model.linearise(x)
    ideal = model.optics.signal(x[: model.optical])
    by_flaws = [(optics.signal(x[: model.optical]) - ideal) / NUDGE for optics in nudged]
    slopes = np.concatenate([slopes, by_flaws, shared.bias_slopes(slopes)]) * weight
    slopes, residual = slopes.reshape(len(slopes), -1), signal - modelled
    return Evidence(x, labels_nm, slopes @ slopes.T, slopes @ (residual * weight).ravel(), residual)
