"""What a film bundle's manifest says. Its optical constants and priors are in its arrays."""

from typing import Literal

from fabinspect.strict import Strict

Measures = Literal["ellipsometry", "reflectance"]
Interval = tuple[float, float]

FEW_LAYERS = 6  # so many unknown layers are searched for; more are fitted under a prior


class Layer(Strict):
    material: str
    thickness_nm: float
    range_nm: Interval | None = None  # where to search; a layer with none is held at its thickness
    limits_nm: Interval | None = None  # what passes
    max_sigma_nm: float | None = None


class Imperfections(Strict):
    """How the instrument and the stack depart from the ideal, on every wafer alike."""

    bandwidth_nm: float = 0  # full width at half maximum
    angle_spread_deg: float = 0  # rms
    angle_offset_deg: float = 0
    wavelength_offset_nm: float = 0
    wavelength_stretch: float = 0
    roughness_nm: float = 0  # a layer on top that is half air
    interface_nm: float = 0  # a mixed layer between each two


class Settings(Strict):
    measures: Measures
    angles_deg: list[float]
    wavelength_nm: Interval
    layers: list[Layer]
    substrate: str
    materials: list[str]  # in the order of the array `index`
    imperfections: Imperfections
    max_residual: float
    method: Literal["search", "refine", "network"]
    references: int = 0  # how many it was calibrated on
    fitted_terms: int = 0  # the first so many of the array `terms` are fitted to each spectrum
    network_is_pure: bool = False  # the form of the network's input, as in `Grid`
    network_is_folded: bool = False
    noise_inflation: float = 1  # on the array `noise`, to cover the model's error
    usual_sigmas: float = 4  # beyond which a stack is outside the spread that the model knows
    outlier_nm: float = 0  # the least jump that is named

    @property
    def channels(self) -> int:
        return 3 if self.measures == "ellipsometry" else 1

    @property
    def angles(self) -> str:
        return ", ".join(f"{angle:g}" for angle in self.angles_deg)

    @property
    def unknown_layers(self) -> list[int]:
        return [i for i, layer in enumerate(self.layers) if layer.range_nm]
