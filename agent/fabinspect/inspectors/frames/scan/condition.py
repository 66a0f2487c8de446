"""What the tool's present state does to a bridge: how it looks, and how much of its signal is left."""

from typing import NamedTuple

import numpy as np
from scipy.special import j0

from fabinspect.arrays import Array, Map
from fabinspect.bundle.network import Network
from fabinspect.inspectors.frames.defects import BRIDGES
from fabinspect.inspectors.frames.robust import TINY, spread
from fabinspect.inspectors.frames.scan import rings
from fabinspect.inspectors.frames.scan.rings import Spectra
from fabinspect.inspectors.frames.scan.states import SAMPLES_A_RING, Fit, State, States
from fabinspect.inspectors.frames.scan.stitching import Mosaic
from fabinspect.inspectors.frames.scan.whitening import whitened
from fabinspect.inspectors.frames.settings import Tool

FAULTS = (  # for each part of a state
    "it is out of focus",
    "its magnification or aperture is not the recipe's",
    "it is blurred, by defocus, shaking or a filter",
    "it is smeared, as if the stage moved during the exposures",
)
CLUTTERED = 1.15  # a mosaic's standard deviation over its robust one
KERNEL_REACH = 16  # cells, beyond any filter's
LEAST_QUADRATURE = 0.05  # near focus, less than this says nothing of a template's phase


class Condition(NamedTuple):
    templates: Array  # as the tool gives them now
    defocus_nm: int | None
    signal_kept: float  # a bridge's signal to noise, over what a sound tool would have on this wafer
    fault: str  # what costs the most


class Gauge:
    """`templates` are the bank's outputs for 1 nm of each shape, on the tool as its recipe has it."""

    def __init__(self, tool: Tool, bank: Network, templates: Array) -> None:
        self.bank, self.templates = bank, templates
        self._tool = tool
        self._states = states = States(tool.optics)
        self._areas = 2 * np.pi * states.radii * np.gradient(states.radii)
        self._resolved_areas = self._areas * (states.radii < tool.optics.binned().cutoff_per_px)
        self._filters = _radial_spectra(bank, states.radii)
        self._sound = states.transfer(State())[0]
        # Each template is a mix of the responses to a point in phase with the light and in quadrature.
        self._mixes = np.linalg.lstsq(self._responses(self._sound).T, templates.T, LEAST_QUADRATURE)[0].T

    def read(self, mosaic: Mosaic, wafer: Map) -> Condition:
        """The signal kept is that of the worst band of rows, since a wafer may be tilted."""
        bands = rings.by_band(mosaic, wafer, self._states.reach)
        whole, seen = self._states.fit(rings.pooled(bands)), wafer[:, mosaic.well_seen]
        # Dust and seams scatter in phases of their own, which would bend the templates.
        is_cluttered = seen.std() > CLUTTERED * spread(seen)
        templates = self.templates if is_cluttered else self._templates_in(whole.state)
        fits = map(self._states.fit, bands) if len(bands) > 1 else [whole]
        kept, fault = min(self._signal_kept(*each, templates) for each in zip(bands, fits, strict=True))
        defocus_nm = round(float(self._states.defocus_nm(whole.state.focus_error)))
        return Condition(templates, None if is_cluttered or whole.may_be_lost else defocus_nm, kept, fault)

    def _templates_in(self, state: State) -> Array:
        change = self._states.transfer(state).mean(axis=0) / _shrink(state) - self._sound
        return np.asarray(self.templates + self._mixes @ self._responses(change))

    def _signal_kept(self, spectra: Spectra, fit: Fit, used: Array) -> tuple[float, str]:
        state, roughness, may_be_lost = fit
        if may_be_lost:
            return 0, "it is out of focus, and may be very far from it"
        frame = spectra.frame.mean(axis=0).repeat(SAMPLES_A_RING)
        noise_rms = float(np.sqrt(frame @ self._resolved_areas))
        noise, allowed = frame / spectra.views, self._tool.camera.noise

        # Three tools on this wafer: a sound one, one with only this noise, and this one.
        texture = roughness * _shrink(state) * self._sound.real**2
        sound = self._scores(
            texture + noise / max(noise_rms / allowed, 1) ** 2, self.templates, self.templates
        )
        noisy = self._scores(texture + noise, self.templates, self.templates)
        texture = roughness * np.mean(self._states.transfer(state).real ** 2, axis=0)
        actual = self._scores(texture + noise, used, self._templates_in(state))

        fault = FAULTS[state.errors.argmax()]
        if min(noisy / sound) < min(actual / noisy):
            fault = f"its frames are dim or noisy, at {noise_rms:.2g} rms where camera.noise is {allowed:g}"
        return float(np.clip(min(actual / sound), 0, 1)), fault

    def _scores(self, power: Array, used: Array, true: Array) -> Array:
        """For 1 nm of each bridge, given the noise's power at each radius."""
        covariance = self._filters * ((power + TINY**2) * self._areas) @ self._filters.T
        return np.asarray(np.sum(whitened(covariance, used) * true, axis=1)[: len(BRIDGES)])

    def _responses(self, transfer: Array) -> Array:
        return np.asarray(np.array([transfer.real, transfer.imag]) * self._areas @ self._filters.T)


def _shrink(state: State) -> float:
    """At a lower magnification a bridge covers fewer pixels, and each pixel averages more roughness."""
    return max(state.cutoff, 1) ** 2


def _radial_spectra(bank: Network, radii: Array) -> Array:
    """[filter, radius]: the Hankel transform of each filter's response to a point."""
    distance = np.hypot(*np.mgrid[-KERNEL_REACH : KERNEL_REACH + 1, -KERNEL_REACH : KERNEL_REACH + 1])
    kernels = bank((distance == 0).astype(np.float32)[None, None])[0][0]
    return np.asarray(kernels.reshape(len(kernels), -1) @ j0(2 * np.pi * np.outer(distance, radii)))
