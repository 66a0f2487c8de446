"""The paper's own evaluation: model selection, repeated random splits and the learning curve."""

from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed

from fabinspect.progress import track
from fabinspect_training.film.paper.options import PaperOptions
from fabinspect_training.film.paper.scores import layer_rmse_nm, r_squared
from fabinspect_training.film.paper.selection import Trial, cross_validate, fit, predict
from fabinspect_training.film.paper.spectra import Array, Spectra

CURVE_SHARES = (0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0)  # of the training references
CURVE_REPEATS = 3


@dataclass(frozen=True)
class Study:
    trials: list[Trial]  # on the first split's training references, best first
    predicted_nm: Array  # (splits, test spectra, layers), by the best
    actual_nm: Array
    learning_curve: Array  # rows of references, training RMSE and test RMSE in nm

    @property
    def layer_rmse_nm(self) -> Array:
        """Shaped (splits, layers)."""
        return np.array([layer_rmse_nm(error_nm) for error_nm in self.predicted_nm - self.actual_nm])

    @property
    def layer_r_squared(self) -> Array:
        return np.asarray(np.mean(list(map(r_squared, self.predicted_nm, self.actual_nm)), axis=0))

    @property
    def total_r_squared(self) -> float:
        return float(r_squared(self.predicted_nm.sum(axis=2).ravel(), self.actual_nm.sum(axis=2).ravel()))


def run_study(options: PaperOptions, references: Spectra, repeats: int, seed: int) -> Study:
    references = references.ungrouped()
    splits = [tuple(map(references.take, references.split(seed + repeat))) for repeat in range(repeats)]
    trials = cross_validate(options, splits[0][0], seed)
    best = trials[0].options

    def predictions(train: Spectra, test: Spectra) -> Array:
        return predict(fit(best, train, seed), test)

    def curve_point(count: int, train: Spectra, test: Spectra) -> list[float]:
        few = train.take(np.random.default_rng(seed).permutation(len(train))[:count])
        model = fit(best, few, seed)
        return [count, *(layer_rmse_nm(predict(model, s) - s.thickness_nm).mean() for s in (few, test))]

    parallel = Parallel(return_as="generator")
    predicted_nm = list(
        track(parallel(delayed(predictions)(*split) for split in splits), "Splitting", repeats)
    )
    counts = sorted({max(2, round(share * len(splits[0][0]))) for share in CURVE_SHARES})
    tasks = [delayed(curve_point)(count, *split) for count in counts for split in splits[:CURVE_REPEATS]]
    points = list(track(parallel(tasks), "Drawing the learning curve", len(tasks)))
    curve = np.reshape(points, (len(counts), -1, 3)).mean(axis=1)
    return Study(trials, np.array(predicted_nm), np.array([test.thickness_nm for _, test in splits]), curve)
