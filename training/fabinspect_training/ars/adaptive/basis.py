"""Smooth functions on the hemisphere, in which the log of a scatter pattern is a short sum."""

import numpy as np

from fabinspect.arrays import Array
from fabinspect.inspectors.ars.tool.hemisphere import POLE_DEG, polar
from fabinspect_training.draft import Graph
from fabinspect_training.export import from_text

HALF_PERIOD_RAD = np.radians(100)  # past the horizon, so that a pattern need not be flat there
WAVES = np.arange(20)  # in theta; the shortest is about 10 degrees
# In phi: order, phase, and the share of a pattern's variance. Polarised light makes the even orders.
ORDERS, PHASES, SHARES = np.array(
    [(0, 0, 1), (2, 0, 0.2), (2, 90, 0.03), (4, 0, 0.02), (4, 90, 0.005), (1, 0, 0.01), (1, 90, 0.01)]
).T
HORIZON = 1e-2  # keeps the log of cos(theta) finite
SMOOTH_WAVES = 5  # past which a pattern's spectrum falls off
TERMS = (len(WAVES) + 1) * len(ORDERS)


def basis(positions_deg: Array) -> Array:
    """(point, term). The first term is 1; log cos(theta) follows the fall of the light at the horizon."""
    theta, phi = polar(positions_deg).T[..., None]
    radial = np.c_[np.cos(theta * WAVES * np.pi / HALF_PERIOD_RAD), np.log(np.cos(theta) + HORIZON)]
    azimuthal = np.cos(phi * ORDERS - np.radians(PHASES))
    return np.asarray(radial[:, :, None] * azimuthal[:, None]).reshape(-1, TERMS)


def smooth_covariance(shape_spread: float, gain_spread: float) -> Array:
    """Of the terms of a random smooth pattern, with these standard deviations of its log."""
    spectrum = 1 / (1 + (np.r_[WAVES, SMOOTH_WAVES] / SMOOTH_WAVES) ** 2) ** 2
    variance = shape_spread**2 * np.outer(2 * spectrum / spectrum.sum(), SHARES).ravel()
    variance[0] += gain_spread**2
    return np.diag(variance)


def pole_peak(width_deg: float) -> Array:
    """The terms of a Gaussian bump of height 1 around the pole."""
    theta_deg = np.arange(POLE_DEG) + 0.5
    waves = basis(np.c_[POLE_DEG - theta_deg, np.zeros(POLE_DEG)])[:, : -len(ORDERS) : len(ORDERS)]
    terms = np.zeros((len(WAVES) + 1, len(ORDERS)))
    terms[:-1, 0] = np.linalg.lstsq(waves, np.exp(-((theta_deg / width_deg) ** 2)))[0]
    return terms.ravel()


def pattern_graph(means: Array, factors: Array, example_deg: Array) -> Graph:
    """The same sum in ONNX, for means (hypothesis, term) and factors (hypothesis, term, factor)."""
    hypotheses, _, count = factors.shape
    text = f"""
        patterns (float[N,2] polar_rad)
            => (float[{hypotheses},N] log_mean, float[{hypotheses},N,{count}] loadings) {{
            theta, phi = Split <axis = 1, num_outputs = 2> (polar_rad)
            wave_angles = Mul(theta, wave_numbers)
            waves = Cos(wave_angles)
            cos_theta = Cos(theta)
            lifted = Add(cos_theta, horizon)
            fall = Log(lifted)
            radial = Concat <axis = 1> (waves, fall)
            turns = Mul(phi, orders)
            turned = Sub(turns, phases)
            azimuthal = Cos(turned)
            last = Constant <value_ints = [2]> ()
            middle = Constant <value_ints = [1]> ()
            columns = Unsqueeze(radial, last)
            rows = Unsqueeze(azimuthal, middle)
            products = Mul(columns, rows)
            terms = Flatten(products)
            by_point = MatMul(terms, means)
            log_mean = Transpose(by_point)
            loadings = MatMul(terms, factors)
        }}"""
    weights = {
        "wave_numbers": WAVES * np.pi / HALF_PERIOD_RAD,
        "horizon": np.array(HORIZON),
        "orders": ORDERS,
        "phases": np.radians(PHASES),
        "means": means.T,
        "factors": factors,
    }
    weights = {name: weight.astype(np.float32) for name, weight in weights.items()}
    return from_text(text, weights, [polar(example_deg).astype(np.float32)])
