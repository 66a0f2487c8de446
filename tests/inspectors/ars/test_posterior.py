import numpy as np
import pytest
from scipy import stats

from fabinspect.inspectors.ars.adaptive.posterior import Patterns, infer
from fabinspect.inspectors.ars.adaptive.speckle import NoiseChoice, Points, speckle_weights


def log_density(intensity, mean):
    """For each reading and each candidate noise, with the candidate's prior."""
    choices = [NoiseChoice(Points(np.array([value]), np.ones(1)), contrast=1) for value in intensity]
    return np.array([choice.log_joint(np.array([[mean]]))[0] for choice in choices]), choices[0].candidates


def test_with_no_noise_a_reading_follows_the_exponential_law_of_speckle():
    intensity = np.array([0.1, 1, 7])
    densities, _ = log_density(intensity, mean=2)

    assert densities[:, 0] - np.log(0.5) == pytest.approx(stats.expon(scale=2).logpdf(intensity), abs=1e-3)


def test_with_noise_it_keeps_its_mean_gains_that_variance_and_may_be_negative():
    intensity = np.linspace(-15, 40, 551)
    densities, noise = log_density(intensity, mean=2)
    (loud,) = np.flatnonzero((noise.sigma == 1) & (noise.contrast == 1))
    shares = np.exp(densities[:, loud]) / np.exp(densities[:, loud]).sum()

    assert shares @ intensity == pytest.approx(2, rel=1e-3)
    assert shares @ (intensity - 2) ** 2 == pytest.approx(1 + 2**2, rel=1e-3)


def test_the_posterior_matches_numerical_integration():
    slope = np.linspace(-0.4, 0.4, 60)
    intensity = np.random.default_rng(1).exponential(np.exp(slope / 4)) + 0.02
    log_means, gains = np.array([0 * slope, slope]), np.linspace(-5, 5, 201)
    by_gain = stats.expon(scale=np.exp(log_means[:, None] + 0.2 * gains[:, None])).pdf(intensity).prod(axis=2)
    evidence = by_gain @ stats.norm.pdf(gains)

    patterns = Patterns(log_means, np.full((2, 60, 1), 0.2))
    posterior = infer(patterns, np.array([0.5, 0.5]), Points(intensity, np.ones(60)), contrast=1)

    assert np.exp(posterior.log_probability) == pytest.approx(evidence / evidence.sum(), abs=0.02)


def test_readings_of_one_speckle_share_a_vote():
    positions_deg = np.array([[60.5, 20.5], [60.5, 20.5], [60.5, 90.5], [119.5, 20.5]])

    assert speckle_weights(positions_deg, speckle_deg=1.4).tolist() == [0.5, 0.5, 1, 1]
