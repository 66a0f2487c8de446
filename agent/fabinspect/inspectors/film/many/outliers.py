"""Naming outlier layers by their evidence: the Bayes factor for "this layer jumped"."""

from dataclasses import dataclass

import numpy as np

from fabinspect.arrays import Array

JUMP_NM = 4.0  # the standard deviation of an outlier
# The log of the Bayes factor. It is about 4.5 sigma, which one stack of 200 usual layers in 700 reaches.
MIN_EVIDENCE = 7.5
MAX_OUTLIERS = 8
# In a layer that the spectrum barely sees, an outlier of 3 nm may look no larger than this.
SUSPECT_NM = 2.0


@dataclass(frozen=True)
class Jumps:
    """A spectrum's likelihood for a jump in each layer, once all usual variation is allowed for.

    It is Gaussian: its log is pull . jump - jump . information . jump / 2.
    """

    pull: Array
    information: Array

    def likeliest(self) -> list[int]:
        """Add layers while the evidence supports one more, letting the earlier choices move."""
        chosen: list[int] = []
        while len(chosen) < MAX_OUTLIERS and (evidence := self.evidence(chosen)).max() > MIN_EVIDENCE:
            # Two jumps can pass for a third between them, from which no single move leads away.
            chosen = self._best_pair() if len(chosen) == 1 else [*chosen, int(evidence.argmax())]
            for i in range(len(chosen)):
                chosen[i] = int(self.evidence(chosen[:i] + chosen[i + 1 :]).argmax())
        return chosen

    def suspect(self, least_nm: float) -> int | None:
        """A layer whose likeliest jump is large, however weak the evidence: the spectrum cannot clear it."""
        sizes_nm = np.abs(self.pull) / (self.information.diagonal() + JUMP_NM**-2)
        evidence = np.where(sizes_nm >= max(SUSPECT_NM, least_nm), self.evidence([]), -np.inf)
        return int(evidence.argmax()) if np.isfinite(evidence.max()) else None

    def along(self, pattern_nm: Array) -> tuple[float, float]:
        """The pull and the information for all layers moving together, in that pattern."""
        return float(self.pull @ pattern_nm), max(0, float(pattern_nm @ self.information @ pattern_nm))

    def evidence(self, given: list[int]) -> Array:
        """For a jump in each other layer, beside those given."""
        response = self.information[given]
        share = np.linalg.solve(self._precision(given), response)
        evidence = _log_bayes_factor(
            self.pull - self.pull[given] @ share, self.information.diagonal() - (share * response).sum(axis=0)
        )
        evidence[given] = -np.inf
        return evidence

    def evidence_for(self, layer: int, among: list[int]) -> float:
        return float(self.evidence([other for other in among if other != layer])[layer])

    def sizes_nm(self, layers: list[int]) -> Array:
        return np.linalg.solve(self._precision(layers), self.pull[layers])

    def _precision(self, layers: list[int]) -> Array:
        precision: Array = self.information[np.ix_(layers, layers)] + np.eye(len(layers)) / JUMP_NM**2
        return precision

    def _best_pair(self) -> list[int]:
        own = self.information.diagonal()
        share = self.information / (own + JUMP_NM**-2)[:, np.newaxis]
        second = _log_bayes_factor(
            self.pull - share * self.pull[:, np.newaxis], own - share * self.information
        )
        np.fill_diagonal(second, -np.inf)
        both = self.evidence([])[:, np.newaxis] + second
        return list(divmod(int(both.argmax()), len(own)))


def _log_bayes_factor(pull: Array, information: Array) -> Array:
    widening = 1 + JUMP_NM**2 * information.clip(0)
    factor: Array = ((JUMP_NM * pull) ** 2 / widening - np.log(widening)) / 2
    return factor
