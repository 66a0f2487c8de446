"""The far field of rods that each scatter once inside the mean field of all the others.

This is the distorted-wave Born approximation. The grass is a uniaxial Maxwell-Garnett layer on the
substrate. A rod is lit by the wave that the beam sets up in that layer and, by reciprocity, radiates
through the wave that the detector would set up. The beam falls along the normal, polarised along x.
"""

from dataclasses import dataclass

import finufft
import numpy as np
from numpy.random import Generator
from scipy.special import j1

from fabinspect.arrays import Array
from fabinspect.inspectors.ars.simulator.nanograss import BEAM_REACH, Nanograss, Rods, about_one, grow
from fabinspect.inspectors.ars.tool.hemisphere import SIZE, direction_cosines, pixel_centres, polar

# A rod a fifth of a wavelength thick responds more than a thin one: fitted to discrete-dipole results.
THICK_ROD_GAIN = 1.4
MAX_FILL = 0.9  # round rods pack no closer
SLICES = 128  # of the tallest rod
FORM_FACTOR_TOLERANCE = 0.02  # of its largest singular value; about three terms are kept
NUFFT_TOLERANCE = 3e-3
SHADOW_RAD = np.radians(3)  # the source hides the pole

THETA, PHI = np.moveaxis(polar(pixel_centres()), -1, 0)
SIN_THETA = np.sin(THETA[0])[:, None]  # of each column
DIRECTIONS = direction_cosines(pixel_centres()).reshape(-1, 2)


def simulate(grass: Nanograss, vacancy_percent: float, rng: Generator) -> Array:
    """The image of a new sample."""
    rods = grow(grass, vacancy_percent, rng)
    tilt = np.radians(rng.normal(0, grass.variation.tilt_deg, 2))
    radius = np.hypot(*rods.xy_um.T) / grass.waist_um
    # A sharp edge to the beam would diffract the specular light over the whole image.
    taper = np.cos(np.pi / 2 * np.clip(2 * (radius - BEAM_REACH) + 1, 0, 1)) ** 2
    phase = 2000 * np.pi / grass.wavelength_nm * (rods.xy_um @ tilt)
    beam = np.exp(-(radius**2) + 1j * phase) * taper
    power = grass.power * about_one(grass.variation.power_percent, rng)
    return np.where(THETA < SHADOW_RAD, 0, power * cross_section(grass, rods, beam)).astype(np.float32)


def cross_section(grass: Nanograss, rods: Rods, beam: Array) -> Array:
    """Differential cross section in um^2/sr, given the beam's field at each rod."""
    k = 2000 * np.pi / grass.wavelength_nm
    fill = rods.per_um2 * np.pi * np.mean(rods.radius_um**2)
    layer = Layer.filled(grass, fill, rods.height_um.mean(), k)
    dz = rods.height_um.max() / SLICES
    z = (np.arange(SLICES) + 0.5) * dz
    outgoing = np.concatenate([layer.field(SIN_THETA, z, p=False), layer.field(SIN_THETA, z, p=True)])
    form_factor = np.cumsum(outgoing * layer.field(np.zeros(1), z, p=False), axis=1) * dz

    # Separating angle from height leaves a few Fourier sums over the rods' positions.
    by_angle, strength, by_height = np.linalg.svd(form_factor, full_matrices=False)
    kept = strength > FORM_FACTOR_TOLERANCE * strength[0]
    top_slice = np.clip(np.rint(rods.height_um / dz).astype(int) - 1, 0, SLICES - 1)
    dipoles = by_height[kept][:, top_slice] * (beam * layer.polarisability(grass) * rods.radius_um**2 / 2)
    sums = finufft.nufft2d3(
        *np.ascontiguousarray(rods.xy_um.T, np.float32),
        np.ascontiguousarray(dipoles, np.complex64),
        *np.ascontiguousarray(k * DIRECTIONS.T, np.float32),
        isign=-1,
        eps=NUFFT_TOLERANCE,
        nthreads=1,
    ).reshape(-1, SIZE, SIZE)
    weights = (by_angle[:, kept] * strength[kept]).reshape(2, SIZE, -1)
    s, p = abs(k**2 * np.einsum("pct,trc->prc", weights, sums)) ** 2

    q_radius = k * SIN_THETA.T * rods.radius_um.mean()
    disc = 2 * j1(q_radius) / q_radius
    return np.asarray(disc**2 * (s * np.sin(PHI) ** 2 + p * np.cos(PHI) ** 2))


def _contrast(eps_rod: float, eps_host: Array) -> Array:
    """Of a cylinder, for a field across its axis."""
    return THICK_ROD_GAIN * (eps_rod - eps_host) / (eps_rod + eps_host)


@dataclass(frozen=True)
class Layer:
    k: float
    thickness_um: Array
    eps_xy: Array
    eps_z: Array
    eps_substrate: float

    @classmethod
    def filled(cls, grass: Nanograss, fill: Array, thickness_um: Array, k: float) -> "Layer":
        """`fill` is the share of the area that the rods cover. Arrays give many layers at once."""
        eps, fill = grass.rod_index**2, np.minimum(fill, MAX_FILL)
        polarised = np.minimum(fill * _contrast(eps, np.ones(())), MAX_FILL)
        eps_xy, eps_z = (1 + polarised) / (1 - polarised), 1 + fill * (eps - 1)
        return cls(k, thickness_um, eps_xy, eps_z, grass.substrate_index**2)

    def polarisability(self, grass: Nanograss) -> Array:
        """Of a rod in this layer, up to its size."""
        return np.asarray(self.eps_xy * _contrast(grass.rod_index**2, self.eps_xy))

    def field(self, sin_theta: Array, z_um: Array, *, p: bool) -> Array:
        """The horizontal field at height z of a unit plane wave from above: Airy's sum for one film."""
        n_air = np.sqrt(1 - sin_theta**2)  # each n is a wave's vertical wave number over k
        n_layer = np.sqrt(self.eps_xy - sin_theta**2 * (self.eps_xy / self.eps_z if p else 1))
        n_substrate = np.sqrt(self.eps_substrate - sin_theta**2)
        air, layer, substrate = (
            (1 / n_air, self.eps_xy / n_layer, self.eps_substrate / n_substrate)
            if p
            else (n_air, n_layer, n_substrate)
        )
        r_top, r_bottom = (air - layer) / (air + layer), (layer - substrate) / (layer + substrate)
        crossing = np.exp(1j * self.k * n_layer * self.thickness_um)
        down = (n_air if p else 1) * (1 + r_top) * crossing / (1 + r_top * r_bottom * crossing**2)
        wave = np.exp(1j * self.k * n_layer * z_um)
        return np.asarray(down * (wave.conj() + r_bottom * wave))
