"""Choosing the next stroke: the one that best tells the rival hypotheses apart for each second spent."""

import numpy as np

from fabinspect.inspectors.ars.adaptive.posterior import Patterns, Posterior
from fabinspect.inspectors.ars.tool.hemisphere import SIZE, Array, pixel
from fabinspect.inspectors.ars.tool.motion import Motion

NEGLIGIBLE = 1e-3  # of the strongest rivalry


class Planner:
    """A stroke is a short straight run of points, each on a speckle of its own."""

    def __init__(self, strokes_deg: Array, patterns: Patterns, stakes: Array, motion: Motion) -> None:
        """`stakes` is what it costs to mistake one hypothesis for another."""
        self._strokes_deg, self._motion = strokes_deg, motion
        self._patterns = Patterns(
            *(
                part.reshape(len(part), *strokes_deg.shape[:2], *part.shape[2:]).mean(axis=2)
                for part in patterns
            )
        )
        self._pairs = np.nonzero(np.triu(stakes))
        self._log_stakes = np.log(stakes[self._pairs])
        self._stroke_s = np.array([motion.route_s(stroke) for stroke in strokes_deg])

    def next_stroke(self, posterior: Posterior, commanded_deg: Array) -> Array:
        ends_deg = self._strokes_deg[:, [0, -1]]
        arm_deg = commanded_deg[-1] if len(commanded_deg) else ends_deg
        approach_s = self._motion.hop_s(arm_deg, ends_deg)
        worth = self._information(posterior) / (approach_s.min(axis=1) + self._stroke_s)
        commanded = np.zeros((SIZE, SIZE), bool)
        commanded[pixel(commanded_deg)] = True
        best = np.where(commanded[pixel(ends_deg[:, 0])], -np.inf, worth).argmax()
        return np.asarray(self._strokes_deg[best, :: -1 if approach_s[best].argmin() else 1])

    def _information(self, posterior: Posterior) -> Array:
        """How far each stroke would lower the Bhattacharyya bound on the cost of a mistake."""
        loadings, noise = self._patterns.loadings, posterior.noise
        mean = self._patterns.mean(posterior.factors)
        log_variance = np.einsum("hsf,hsf->hs", loadings @ np.linalg.inv(posterior.precision), loadings)
        # On this scale a reading has unit variance, whatever its mean.
        centre = np.arcsinh(mean * np.sqrt(noise.contrast) / noise.sigma) / np.sqrt(noise.contrast)
        variance = 1 / self._strokes_deg.shape[1] + log_variance * mean**2 / noise.variance(mean)

        a, b = self._pairs
        log_rivalry = self._log_stakes + (posterior.log_probability[a] + posterior.log_probability[b]) / 2
        rivalry = np.exp(log_rivalry - log_rivalry.max())
        a, b, rivalry = (values[rivalry > NEGLIGIBLE] for values in (a, b, rivalry))
        pooled = variance[a] + variance[b]
        overlap = np.sqrt(2 * np.sqrt(variance[a] * variance[b]) / pooled)
        return np.asarray(rivalry @ (1 - overlap * np.exp(-((centre[a] - centre[b]) ** 2) / (4 * pooled))))
