"""Samples of upright rods on a jittered square lattice, with some rods missing."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator
from scipy.ndimage import gaussian_filter

from fabinspect.arrays import Array
from fabinspect.strict import Strict

BEAM_REACH = 2  # in waists; rods farther out are not lit


class Variation(Strict):
    """One standard deviation from sample to sample. The defaults give the paper's difficulty."""

    height_percent: float = Field(4, ge=0, le=20)
    radius_percent: float = Field(3, ge=0, le=20)
    density_percent: float = Field(5, ge=0, le=20)
    power_percent: float = Field(5, ge=0, le=20)
    disorder_percent: float = Field(12, ge=0, le=20)  # of the jitter and of both spreads
    tilt_deg: float = Field(0.2, ge=0, le=2)


class Nanograss(Strict):
    """A surface and its light. The laser is the paper's; it gives no geometry, so that is assumed."""

    wavelength_nm: float = Field(405, ge=200, le=2000)
    waist_um: float = Field(10, ge=0.5, le=30)
    power: float = Field(1, gt=0)  # 1 gives the differential cross section in um^2/sr
    rod_index: float = Field(2.2, gt=1, le=5)
    substrate_index: float = Field(1.47, ge=1, le=5)
    pitch_nm: float = Field(208, ge=100, le=2000)
    jitter_nm: float = Field(30, ge=0, le=500)
    radius_nm: float = Field(40, ge=5, le=300)
    radius_spread_percent: float = Field(8, ge=0, le=25)
    height_nm: float = Field(480, ge=20, le=2000)
    height_spread_percent: float = Field(10, ge=0, le=25)
    cluster_um: float = Field(0, ge=0, le=5)  # above 0, rods go missing in patches of about this size
    variation: Variation = Variation()

    @model_validator(mode="after")
    def _rods_fit(self) -> Self:
        if 2 * self.radius_nm > self.pitch_nm:
            raise ValueError("the rods overlap: radius_nm must be at most half of pitch_nm")
        return self


@dataclass(frozen=True)
class Rods:
    xy_um: Array
    radius_um: Array
    height_um: Array
    per_um2: float


def grow(grass: Nanograss, vacancy_percent: float, rng: Generator) -> Rods:
    """The rods under the beam, for one sample."""
    vary = grass.variation
    pitch_um = grass.pitch_nm / 1000 / float(np.sqrt(about_one(vary.density_percent, rng)))
    reach_um = BEAM_REACH * grass.waist_um
    line_um = np.arange(-reach_um, reach_um, pitch_um)
    sites_um = np.stack(np.meshgrid(line_um, line_um), axis=-1)

    chance = gaussian_filter(rng.normal(size=sites_um.shape[:2]), grass.cluster_um / pitch_um, mode="wrap")
    standing = chance >= np.percentile(chance, vacancy_percent)
    xy_um = sites_um[standing & (np.hypot(sites_um[..., 0], sites_um[..., 1]) < reach_um)]

    def sizes_um(mean_nm: float, between_percent: float, within_percent: float) -> Array:
        within = about_one(within_percent * about_one(vary.disorder_percent, rng), rng, len(xy_um))
        return mean_nm / 1000 * about_one(between_percent, rng) * within

    jitter_um = grass.jitter_nm / 1000 * about_one(vary.disorder_percent, rng)
    return Rods(
        xy_um + rng.normal(0, jitter_um, xy_um.shape),
        sizes_um(grass.radius_nm, vary.radius_percent, grass.radius_spread_percent),
        sizes_um(grass.height_nm, vary.height_percent, grass.height_spread_percent),
        per_um2=(1 - vacancy_percent / 100) / pitch_um**2,
    )


def about_one(spread_percent: float | Array, rng: Generator, count: int = 1) -> Array:
    """Normal factors, kept positive."""
    return np.maximum(rng.normal(1, spread_percent / 100, count), 0.1).squeeze()
