"""A film recipe: the instrument, the stack, its materials, and what counts as bad."""

from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeFloat, PositiveFloat, model_validator

from fabinspect.errors import located
from fabinspect.inspectors.film.settings import Interval, Layer, Measures
from fabinspect.strict import RelativePath, Strict, validate
from fabinspect.tables import Row, read_table
from fabinspect_training.film.paper.options import PaperOptions
from fabinspect_training.trainers import Recipe

MAX_LAYERS = 1000
MAX_THICKNESS_NM = 1e6
INTERVAL_COLUMNS = {"range_nm": ("min_nm", "max_nm"), "limits_nm": ("low_limit_nm", "high_limit_nm")}
MAX_RESIDUAL = {"ellipsometry": 0.03, "reflectance": 0.015}  # reflectance spans half of what N, C and S do


def _rises(interval: Interval) -> Interval:
    if not 0 <= interval[0] < interval[1] <= MAX_THICKNESS_NM:
        raise ValueError(f"it must be [low, high] with 0 <= low < high <= 1e6, not {list(interval)}")
    return interval


Rising = Annotated[Interval, AfterValidator(_rises)]


class Instrument(Strict):
    measures: Measures
    angles_deg: Annotated[
        list[Annotated[float, Field(ge=0, lt=89.9)]],
        Field(min_length=1, max_length=32),
        BeforeValidator(lambda given: [given] if isinstance(given, int | float) else given),
    ]
    wavelength_nm: Interval
    bandwidth_nm: Annotated[float, Field(ge=0, le=50)] = 0
    angle_spread_deg: Annotated[float, Field(ge=0, le=5)] = 0

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        low, high = self.wavelength_nm
        if not 10 <= low <= high <= 1e6:
            raise ValueError(
                f"wavelength_nm must be [low, high] in nm, such as [300, 900], not {[low, high]}"
            )
        if self.measures == "ellipsometry" and max(self.angles_deg) < 10:
            raise ValueError(
                "angles_deg: ellipsometry sees nothing near the normal. Give degrees, such as [65]"
            )
        return self


class RecipeLayer(Layer):
    thickness_nm: Annotated[float, Field(ge=0, le=MAX_THICKNESS_NM)]
    range_nm: Rising | None = None
    limits_nm: Rising | None = None
    max_sigma_nm: PositiveFloat | None = None

    @model_validator(mode="after")
    def _is_searched(self) -> Self:
        if self.range_nm is None:
            if self.limits_nm:
                raise ValueError("a layer with limits_nm needs a range_nm, or it is not measured")
            return self
        low, high = self.range_nm
        if not low <= self.thickness_nm <= high:
            raise ValueError(
                f"thickness_nm is {self.thickness_nm:g}, outside its range of {low:g} to {high:g}"
            )
        if self.limits_nm and (self.limits_nm[0] > high or self.limits_nm[1] < low):
            raise ValueError(
                f"limits_nm lies outside the range of {low:g} to {high:g}, so nothing could pass"
            )
        return self


class StackRecipe(Strict):
    substrate: str
    layers: list[RecipeLayer] = Field(default_factory=list)
    layers_file: RelativePath | None = None
    roughness_nm: NonNegativeFloat = 0
    interface_nm: NonNegativeFloat = 0

    @cached_property
    def all_layers(self) -> list[RecipeLayer]:
        if self.layers_file is None:
            return self.layers
        return list(map(_layer_in, read_table(self.layers_file, required=("material", "thickness_nm"))))

    @model_validator(mode="after")
    def _has_something_to_measure(self) -> Self:
        if bool(self.layers) == bool(self.layers_file):
            raise ValueError("give either layers or layers_file")
        if len(self.all_layers) > MAX_LAYERS:
            raise ValueError(f"it has {len(self.all_layers):,} layers, and the limit is {MAX_LAYERS:,}")
        if not any(layer.range_nm for layer in self.all_layers):
            raise ValueError("no layer has a range_nm (min_nm and max_nm in a file), so nothing is measured")
        return self


def _layer_in(row: Row) -> RecipeLayer:
    with located(row.where):
        fields = {"material": row.cells.get("material", ""), "thickness_nm": row.number("thickness_nm")}
        given = {key: pair for key, pair in INTERVAL_COLUMNS.items() if row.cells.keys() & pair}
        return validate(
            RecipeLayer, fields | {key: tuple(map(row.number, pair)) for key, pair in given.items()}
        )


class Material(Strict):
    """Its constants come from one of three sources or, given none, from the database by its own name."""

    cauchy: Annotated[list[float], Field(min_length=1, max_length=3)] | None = None
    table: RelativePath | None = None
    database: str | None = None
    fit: bool = False
    index_sigma: Annotated[float, Field(gt=0, le=1)] | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(source is not None for source in (self.cauchy, self.table, self.database)) > 1:
            raise ValueError("give only one of cauchy, table and database")
        return self


class Process(Strict):
    """How far a many-layer stack is expected to vary, as standard deviations. References overrule it."""

    material_nm: PositiveFloat = 0.5  # all layers of a material together
    depth_nm: PositiveFloat = 0.25  # smoothly with depth
    layer_nm: PositiveFloat = 0.2  # each layer alone
    index: Annotated[float, Field(gt=0, le=0.2)] = 0.015  # each material's n


class FilmRecipe(Recipe):
    kind: Literal["film"]
    instrument: Instrument
    stack: StackRecipe
    materials: dict[str, Material] = Field(default_factory=dict)
    method: Literal["physical", "paper"] = "physical"
    refine: bool = True
    outlier_nm: PositiveFloat = 1.5
    simulations: Annotated[int, Field(ge=200, le=100_000)] | None = None
    paper: PaperOptions = PaperOptions()
    process: Process = Process()
    max_residual: Annotated[float, Field(gt=0, le=1)] | None = None

    @property
    def material_names(self) -> list[str]:
        return list(
            dict.fromkeys([*(layer.material for layer in self.stack.all_layers), self.stack.substrate])
        )

    @model_validator(mode="after")
    def _uses_its_materials(self) -> Self:
        if unused := self.materials.keys() - self.material_names:
            raise ValueError(
                f"materials.{min(unused)}: no layer is of it; they are of {', '.join(self.material_names)}"
            )
        return self
