import numpy as np
import pytest
from scipy import stats

from fabinspect.inspectors.ars.adaptive.classifier import FIT_STEPS, UPDATE_STEPS
from fabinspect.inspectors.ars.adaptive.flattening import flattening
from fabinspect.inspectors.ars.adaptive.posterior import Patterns, Posterior
from fabinspect.inspectors.ars.adaptive.speckle import DetectorNoise, Likelihood, Points, speckle_weights


def log_density(intensity, mean):
    """For each reading and each candidate noise."""
    candidates = DetectorNoise.candidates(contrast=1)
    laws = [Likelihood(Points(np.array([value]), np.ones(1)), candidates) for value in intensity]
    return np.array([law.log(np.array([[mean]]))[0] for law in laws]), candidates


def test_with_no_noise_a_reading_follows_the_exponential_law_of_speckle():
    intensity = np.array([0.1, 1, 7])
    densities, _ = log_density(intensity, mean=2)

    assert densities[:, 0] == pytest.approx(stats.expon(scale=2).logpdf(intensity), abs=1e-3)


def test_with_noise_it_keeps_its_mean_gains_that_variance_and_may_be_negative():
    intensity = np.linspace(-15, 40, 551)
    densities, noise = log_density(intensity, mean=2)
    (loud,) = np.flatnonzero((noise.sigma == 1) & (noise.contrast == 1))
    shares = np.exp(densities[:, loud]) / np.exp(densities[:, loud]).sum()

    assert shares @ intensity == pytest.approx(2, rel=1e-3)
    assert shares @ (intensity - 2) ** 2 == pytest.approx(1 + 2**2, rel=1e-3)


@pytest.mark.parametrize("at_once", [60, 15])
def test_the_posterior_matches_numerical_integration_whether_fitted_or_updated(at_once):
    slope = np.linspace(-0.4, 0.4, 60)
    intensity = np.random.default_rng(1).exponential(np.exp(slope / 4)) + 0.02
    log_means, gains = np.array([0 * slope, slope]), np.linspace(-5, 5, 201)
    by_gain = stats.expon(scale=np.exp(log_means[:, None] + 0.2 * gains[:, None])).pdf(intensity).prod(axis=2)
    evidence = by_gain @ stats.norm.pdf(gains)

    posterior = Posterior.prior(np.array([0.5, 0.5]), factor_count=1, contrast=1)
    for some in np.split(np.arange(60), range(at_once, 60, 3)):
        patterns = Patterns(log_means[:, some], np.full((2, len(some), 1), 0.2))
        steps = UPDATE_STEPS if some[0] else FIT_STEPS
        posterior = posterior.given(patterns, Points(intensity[some], np.ones(len(some))), steps)

    assert posterior.probability == pytest.approx(evidence / evidence.sum(), abs=0.02)


@pytest.mark.parametrize(
    ("spoil", "usual_floor", "sign"),
    [
        (lambda speckle: speckle, 0, None),
        (lambda speckle: speckle + 0.1, 0.1, None),
        (lambda speckle: speckle + 0.1, 0, "no dark speckles"),
        (lambda speckle: 2 * np.tanh(speckle / 2), 0, "no bright speckles"),
        (lambda speckle: speckle**0.45, 0.1, "too flat"),
    ],
)
def test_flattened_speckle_is_named_unless_training_had_the_same_background(spoil, usual_floor, sign):
    intensity = spoil(np.random.default_rng(0).exponential(size=100))
    mean = np.full(100, intensity.mean())
    if sign == "too flat":
        intensity[0] = 5  # one glint does not hide it

    found = flattening(Points(intensity, np.ones(100)), mean, contrast=1, usual_floor=usual_floor)

    assert sign in found if sign else found is None


def test_readings_of_one_speckle_share_a_vote():
    positions_deg = np.array([[60.5, 20.5], [60.5, 20.5], [60.5, 90.5], [119.5, 20.5]])

    assert speckle_weights(positions_deg, speckle_deg=1.4).tolist() == [0.5, 0.5, 1, 1]
