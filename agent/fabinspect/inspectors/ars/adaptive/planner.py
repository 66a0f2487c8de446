"""Choosing the next stroke: the one that best tells the rival hypotheses apart for the time that it takes."""

import numpy as np

from fabinspect.arrays import Array
from fabinspect.inspectors.ars.adaptive.posterior import LOG_RANGE, Patterns, Posterior
from fabinspect.inspectors.ars.tool.hemisphere import SIZE, pixel
from fabinspect.inspectors.ars.tool.motion import Motion

NEGLIGIBLE = 1e-2  # of the strongest rivalry
UNDERFLOW = 1e-100  # so that a scan which is sure of its sample still has rivals to look at
HASTE = 0.5  # 1 would weigh only the seconds that a stroke takes, and 0 only its points


class Planner:
    """A stroke is a short straight run of points, each on a speckle of its own."""

    def __init__(self, strokes_deg: Array, patterns: Patterns, stakes: Array, motion: Motion) -> None:
        """`stakes` is what it costs to mistake one hypothesis for another."""
        self._strokes_deg, self._motion = strokes_deg, motion
        # Strokes lie along the last axis, in single precision: every step goes over all of them.
        self._log_mean, self._loadings = (
            part.reshape(len(part), *strokes_deg.shape[:2], -1).mean(axis=2).mT.astype(np.float32, order="C")
            for part in patterns
        )
        self._stakes = np.triu(stakes)
        self._stroke_s = np.array([motion.route_s(stroke) for stroke in strokes_deg])
        self._ends_deg = strokes_deg[:, [0, -1]].swapaxes(0, 1).copy(order="F")
        self._first_pixels = pixel(strokes_deg[:, 0])

    def next_stroke(self, posterior: Posterior, commanded_deg: Array) -> Array:
        arm_deg = commanded_deg[-1] if len(commanded_deg) else self._ends_deg
        approach_s = self._motion.hop_s(arm_deg, self._ends_deg)
        worth = self._information(posterior) / (np.minimum(*approach_s) + self._stroke_s) ** HASTE
        commanded = np.zeros((SIZE, SIZE), bool)
        commanded[pixel(commanded_deg)] = True
        best = np.where(commanded[self._first_pixels], -np.inf, worth).argmax()
        return np.asarray(self._strokes_deg[best, :: -1 if approach_s[:, best].argmin() else 1])

    def _information(self, posterior: Posterior) -> Array:
        """How far each stroke would part each pair of rivals, by Bhattacharyya's coefficient."""
        probability = np.maximum(posterior.probability, UNDERFLOW)
        rivalry = self._stakes * probability[:, None] * probability
        rivalry /= rivalry.max()
        matters = rivalry > NEGLIGIBLE
        alive = (matters | matters.T).any(axis=0)
        a, b = matters[alive][:, alive].nonzero()
        centre, variance = self._forecast(posterior, alive)
        pooled = variance[a] + variance[b]
        overlap = np.sqrt(2 * np.sqrt(variance[a] * variance[b]) / pooled)
        overlap *= np.exp((centre[a] - centre[b]) ** 2 / (-4 * pooled))
        return np.asarray(rivalry[matters].astype(np.float32) @ (1 - overlap))

    def _forecast(self, posterior: Posterior, alive: Array) -> tuple[Array, Array]:
        """Each stroke's mean reading and its variance, on a scale where that of one reading is 1."""
        loadings, factors = self._loadings[alive], posterior.factors.mean[alive, None].astype(np.float32)
        covariance = np.linalg.inv(posterior.factors.precision[alive]).astype(np.float32)
        sigma, contrast = (part.item() for part in posterior.noise)
        log_mean = (self._log_mean[alive] + factors @ loadings)[:, 0].clip(-LOG_RANGE, LOG_RANGE)
        signal = np.exp(log_mean) * (contrast**0.5 / sigma)
        log_variance = np.einsum("hfs,hfs->hs", covariance @ loadings, loadings)
        variance = 1 / self._strokes_deg.shape[1] + log_variance / (contrast + contrast / signal**2)
        return np.arcsinh(signal) / contrast**0.5, variance
