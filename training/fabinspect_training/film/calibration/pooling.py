"""Solving for what the references share, with each one's own parameters eliminated."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fabinspect.arrays import Array
from fabinspect.inspectors.film.fit import Prior, bounded, invert, solver
from fabinspect_training.film.calibration.shared import Shared


class Evidence(NamedTuple):
    """One reference, linearised at `x`. The matrices cover its own parameters and then the shared ones."""

    x: Array
    labels_nm: Array
    information: Array  # of its spectrum
    downhill: Array
    residual: Array  # [channel, row]


class Pooled(NamedTuple):
    mean: Array
    mean_covariance: Array
    shared_weights: Array
    x: Array  # [reference, parameter]
    posterior: Array  # the covariance of a reference's parameters, averaged


def pool(
    evidence: Sequence[Evidence], process: Prior, label_nm: float, of_mean: Prior, shared: Shared
) -> Pooled:
    """One Newton step on the process's mean and the shared weights, by Schur's complement."""
    own, layers, precision = len(process.mean), len(evidence[0].labels_nm), process.precision
    labelled = precision + np.diag((np.arange(own) < layers) / label_nm**2)
    among_shared, shared_downhill = np.eye(len(shared.weights)), -shared.weights
    total, responses, couplings, own_best = np.zeros((own, own)), [], [], []
    for each in evidence:
        covariance = invert(each.information[:own, :own] + labelled)
        cross = each.information[:own, own:]
        downhill = each.downhill[:own] + precision @ (process.mean - each.x)
        downhill[:layers] += (each.labels_nm - each.x[:layers]) / label_nm**2
        step = covariance @ downhill
        total += covariance
        responses.append(covariance.astype(np.float32))
        couplings.append(covariance @ cross)
        own_best.append(each.x + step)
        among_shared += each.information[own:, own:] - cross.T @ couplings[-1]
        shared_downhill = shared_downhill + each.downhill[own:] - step @ cross
    of_mean_alone = of_mean.precision + len(evidence) * precision - precision @ total @ precision
    between = precision @ np.sum(couplings, axis=0)
    mean_downhill = of_mean.precision @ (of_mean.mean - process.mean)
    mean_downhill += precision @ (np.array(own_best) - process.mean).sum(axis=0)
    joint = np.block([[of_mean_alone, between], [between.T, among_shared]])
    downhill = np.concatenate([mean_downhill, shared_downhill])
    least = np.concatenate([of_mean.lowest, shared.lowest - shared.weights])
    mean_step, shared_step = np.split(bounded(solver(joint)(downhill), joint, downhill, least), [own])
    pull = precision @ mean_step
    x = [best + r @ pull - c @ shared_step for best, r, c in zip(own_best, responses, couplings, strict=True)]
    mean, weights = process.mean + mean_step, shared.weights + shared_step
    return Pooled(mean, invert(of_mean_alone), weights, np.array(x), total / len(evidence))
