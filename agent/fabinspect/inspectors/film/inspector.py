"""The film inspection: one spectrum in, every layer's thickness and a verdict out."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from fabinspect.arrays import Array
from fabinspect.bundle import Bundle
from fabinspect.inspection import Inspection, Outcome, Step
from fabinspect.inspectors.film.estimate import Estimator, Method
from fabinspect.inspectors.film.few.search import Search
from fabinspect.inspectors.film.light.optics import Grid, Optics
from fabinspect.inspectors.film.light.stack import Stack
from fabinspect.inspectors.film.many.network import Unrefined
from fabinspect.inspectors.film.many.refine import Refine
from fabinspect.inspectors.film.reading import Spectrum
from fabinspect.inspectors.film.rows import Axes, select_rows
from fabinspect.inspectors.film.settings import Settings
from fabinspect.inspectors.film.sketch import Sketch, rows_to_resolve
from fabinspect.inspectors.film.verdict import Judge

GRIDS_KEPT = 8


class _Plan(NamedTuple):
    """All that depends on a reading's axes and not on its values."""

    rows: Array
    estimator: Estimator
    of_a_pass: Sketch
    of_the_rest: Sketch

    def evidence(self, signal: Array, residual: Array, passes: bool) -> dict[str, Any]:
        return (self.of_a_pass if passes else self.of_the_rest)(signal, residual)


class FilmInspector:
    def __init__(self, bundle: Bundle) -> None:
        self.settings = bundle.settings(Settings)
        self.stack = Stack.of(self.settings, bundle.arrays)
        self._method = self._load_method(bundle)
        self._judge = Judge(self.settings)
        self._plan = lru_cache(GRIDS_KEPT)(self._make_plan)

    def inspect(self) -> Inspection[Spectrum]:
        spectrum = yield Step()
        if not isinstance(spectrum, Spectrum):
            return Outcome.incomplete("no spectrum arrived", "stalled")
        return self.score(spectrum)

    def score(self, spectrum: Spectrum) -> Outcome:
        signal = spectrum.signal()
        plan = self._plan(Axes.of(spectrum, signal))
        signal = signal.take(plan.rows, axis=1)
        estimate = plan.estimator(signal)
        outcome = self._judge(estimate, partial(plan.evidence, signal, estimate.residual))
        if outcome.findings["residual"] > self.settings.max_residual:
            return replace(
                outcome, reason=" ".join([str(outcome.reason), *self._hints(spectrum, plan, signal)])
            )
        return outcome

    def _hints(self, spectrum: Spectrum, plan: _Plan, signal: Array) -> Iterator[str]:
        """Slips in an export that look like another stack."""
        if spectrum.angle_deg is None:
            yield f"The reading gives no angle, so {self.settings.angles} degrees was assumed."
        if spectrum.psi_deg is not None and spectrum.psi_deg.max() <= np.pi / 2:
            yield "Are psi and delta in radians?"
        elif len(signal) > 1 and self.settings.method == "search":  # many layers take too long to fit twice
            mirrored = plan.estimator(signal * [[1], [1], [-1]])
            if np.sqrt(np.square(mirrored.residual).mean()) < self.settings.max_residual:
                yield "It fits with the sign of delta reversed: export 360 - delta."

    def _load_method(self, bundle: Bundle) -> Method:
        if self.settings.method == "network":
            return Unrefined(bundle, self.settings)
        return (Refine if self.settings.method == "refine" else Search)(bundle, self.settings, self.stack)

    def _make_plan(self, axes: Axes) -> _Plan:
        rows, grid = select_rows(axes, self.settings)
        sketches = Sketch(self.stack, grid, rows_to_resolve(self.stack, grid)), Sketch(self.stack, grid)
        return _Plan(rows, self._method.on(grid), *sketches)


def load(bundle: Bundle) -> FilmInspector:
    inspector = FilmInspector(bundle)
    stack, arrays = inspector.stack, bundle.arrays
    typical_nm = arrays.get("mean", stack.thickness_nm[stack.unknown])[: len(stack.unknown)]
    grid = Grid.of(inspector.settings, arrays["network_nm"])
    inspector.score(grid.spectrum(Optics(stack, grid).signal(typical_nm)))
    return inspector
