"""From a spectrum to a model's inputs, and the paper's noise injection.

The features are a torch module, so that training and the exported graph compute them with the same code.
"""

import numpy as np
import torch
from torch import Tensor, nn

from fabinspect.arrays import Array
from fabinspect.errors import InputError
from fabinspect_training.film.paper.options import FeatureName, Injection
from fabinspect_training.film.paper.spectra import Spectra

TINY = 1e-4  # keeps tan(psi) and cos(delta) finite at their poles


class Features(nn.Module):
    """Flattened signals to curves, less the ends, where a shifted copy would have no data."""

    def __init__(self, name: FeatureName, injection: Injection, spectra: Spectra) -> None:
        super().__init__()
        self.shape = spectra.signal.shape[1:]
        self.name = name if spectra.is_ellipsometry else "signal"
        self.injection = injection
        self.wavelength_nm = grid = spectra.wavelength_nm
        kept = np.flatnonzero(np.minimum(grid - grid[0], grid[-1] - grid) >= injection.shift_nm)
        if not len(kept):
            raise InputError(f"paper: a shift_nm of {injection.shift_nm:g} leaves none of the wavelengths")
        self.kept = slice(int(kept[0]), int(kept[-1]) + 1)

    def forward(self, signal: Tensor) -> Tensor:
        return self._curves(signal)[..., self.kept].flatten(1)

    def of(self, signal: Array) -> Array:
        return np.asarray(self(torch.tensor(signal)))

    def with_noise(self, spectra: Spectra, copies: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """The features of moved copies of each spectrum, and the thicknesses that they share."""
        offset, shift_nm = self.injection.offset, self.injection.shift_nm
        copies = copies if offset or shift_nm else 1
        grid = self.wavelength_nm
        moved = []
        for curves in self._curves(torch.tensor(spectra.signal)).numpy():
            shifted_nm = grid[self.kept] + rng.uniform(-shift_nm, shift_nm, (copies, 1))
            shifted = np.hstack([np.interp(shifted_nm, grid, curve) for curve in curves])
            moved.append(shifted + rng.uniform(-offset, offset, (copies, 1)))
        return np.vstack(moved), spectra.thickness_nm.repeat(copies, axis=0)

    def _curves(self, signal: Tensor) -> Tensor:
        signal = signal.reshape(-1, *self.shape)
        if self.name == "signal":
            return signal.flatten(1, 2)
        n, c, s = signal.unbind(2)
        sin_2psi = (c**2 + s**2).sqrt()
        # The norm is below 1 where the sample depolarises.
        tan_psi = sin_2psi / ((n**2 + sin_2psi**2).sqrt() + n + TINY)
        cos_delta = c / (sin_2psi + TINY)
        curves = {
            "tan_psi_cos_delta": [tan_psi, cos_delta],
            "psi_cos_delta": [tan_psi.atan(), cos_delta],
            "tan_psi": [tan_psi],
            "cos_delta": [cos_delta],
        }
        return torch.cat(curves[self.name], 1)


class Standardise(nn.Module):
    def __init__(self, features: Array) -> None:
        super().__init__()
        spread = features.std(axis=0)
        self.mean = constant(features.mean(axis=0))
        self.spread = constant(np.where(spread > TINY**2, spread, 1))

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.spread

    def of(self, features: Array) -> Array:
        return np.asarray(self(torch.tensor(features)))


def constant(values: Array) -> nn.Parameter:
    return nn.Parameter(torch.tensor(values, dtype=torch.float32), requires_grad=False)
