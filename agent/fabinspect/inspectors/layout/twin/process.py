"""Every constant of the twin, as the recipe's `[process.*]` tables name them.

The paper's appendix of parameters is not published. These defaults are plausible orders of magnitude for
a line that prints 16 nm lines and spaces. They are not calibrated to any real one.
"""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat

from fabinspect.strict import Strict

Share = Annotated[float, Field(ge=0, le=1)]


class Coating(Strict):
    speed_rpm: PositiveFloat = 3000
    nominal_speed_rpm: PositiveFloat = 3000  # at which the film is as thick as the dose assumes
    wafer_radius_mm: PositiveFloat = 150
    edge_exclusion_mm: NonNegativeFloat = 3
    bow: tuple[float, float] = (0.02, -0.01)  # a2 and a4 of Eq. 4
    bead_height: NonNegativeFloat = 0.6  # over the nominal thickness
    bead_width_mm: PositiveFloat = 2.5


class Exposure(Strict):
    forward_blur_nm: float = Field(5, ge=1, le=40)
    mid_range_nm: float = Field(40, ge=16, le=100)
    mid_share: Share = 0.15
    backscatter: NonNegativeFloat = 0.15  # dose under full density that proximity correction leaves over
    backscatter_range_um: float = Field(10, ge=2, le=40)  # a Gaussian's sigma
    threshold: float = Field(0.56, gt=0, lt=2)  # dose to clear, over the dose written
    thickness_coupling: NonNegativeFloat = 0.5  # alpha of Eq. 7


class Etch(Strict):
    depth_nm: float = Field(48, ge=16, le=400)  # of an open area
    mask_nm: PositiveFloat = 20
    ion_exponent: PositiveFloat = 50  # n of the ions' cos^n distribution
    lateral_rate: Share = 0.12  # r_lat of Eq. 9, which gives the widths that ViennaPS does
    chemical_rate: Share = 0.005  # f_chem of Eq. 9
    cd_depth: float = Field(1 / 3, gt=0, lt=1)  # where widths are measured, as a share of the depth


class Fill(Strict):
    film_nm: PositiveFloat = 34  # resist dispensed beyond the residual layer
    residual_nm: float = Field(16, ge=16, le=96)
    pressure_mpa: NonNegativeFloat = 2
    time_s: PositiveFloat = 1
    viscosity_pa_s: PositiveFloat = 5000
    relaxation_s: NonNegativeFloat = 0.01
    surface_tension_mn_m: PositiveFloat = 30
    contact_angle_deg: float = Field(30, ge=0, lt=90)
    void_below: Share = 0.8  # a cavity filled to less than this share of its depth is a void
    steps: int = Field(400, ge=100)


class Cure(Strict):
    absorption_per_um: NonNegativeFloat = 2
    dose: PositiveFloat = 4  # over the dose that converts 63 % of the resist
    shrinkage: float = Field(0.04, ge=0, le=0.3)  # of volume, at full conversion


class Sem(Strict):
    floor: Share = 0.2  # brightness of the residual layer
    rim: Share = 0.85  # just inside an edge
    top: Share = 0.65  # far inside one
    beam_nm: PositiveFloat = 2.5
    rim_nm: PositiveFloat = 6
    noise: NonNegativeFloat = 0.03


class Variation(Strict):
    """Standard deviations from one imprint to the next."""

    dose: NonNegativeFloat = 0.015
    shot_noise: NonNegativeFloat = 0.02
    correlation_nm: PositiveFloat = 5
    fill: NonNegativeFloat = 0.015


class Process(Strict):
    coating: Coating = Field(default_factory=Coating)
    exposure: Exposure = Field(default_factory=Exposure)
    etch: Etch = Field(default_factory=Etch)
    fill: Fill = Field(default_factory=Fill)
    cure: Cure = Field(default_factory=Cure)
    sem: Sem = Field(default_factory=Sem)
    variation: Variation = Field(default_factory=Variation)
