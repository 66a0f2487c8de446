"""The paper's own evaluation: model selection, repeated random splits and the learning curve."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from fabinspect.arrays import Array
from fabinspect.progress import track
from fabinspect_training.film.paper.options import PaperOptions
from fabinspect_training.film.paper.scores import layer_rmse_nm, r_squared
from fabinspect_training.film.paper.selection import Trial, cross_validate, fit, predict
from fabinspect_training.film.paper.spectra import Spectra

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
    def summary(self) -> dict[str, Any]:
        totals_nm = (nm.sum(axis=2).ravel() for nm in (self.predicted_nm, self.actual_nm))
        return {
            "chosen": str(self.trials[0]),
            "rmse_nm": float(self.layer_rmse_nm.mean()),
            "r_squared": float(self.layer_r_squared.mean()),
            "total_r_squared": float(r_squared(*totals_nm)),
        }

    @property
    def details(self) -> dict[str, Any]:
        curve_keys = ("references", "training_rmse_nm", "test_rmse_nm")
        return {
            "validation_rmse_nm": {str(trial): trial.rmse_nm for trial in self.trials},
            "learning_curve": dict(zip(curve_keys, self.learning_curve.T.tolist(), strict=True)),
            "layer_rmse_nm": self.layer_rmse_nm.mean(axis=0).tolist(),
            "layer_r_squared": self.layer_r_squared.tolist(),
        }

    @property
    def layer_r_squared(self) -> Array:
        return np.asarray(np.mean(list(map(r_squared, self.predicted_nm, self.actual_nm)), axis=0))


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
