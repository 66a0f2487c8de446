"""The keys of an ARS recipe."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from fabinspect.inspectors.ars.settings import Detector, Limits, Method, Scan
from fabinspect.inspectors.ars.simulator.nanograss import Nanograss
from fabinspect.inspectors.ars.simulator.noise import Noise
from fabinspect.inspectors.ars.tool.motion import Motion
from fabinspect.strict import Strict
from fabinspect_training.trainers import Recipe

MAX_LEVELS = 20


class Simulation(Strict):
    """What is trained on when there is no data."""

    levels_percent: list[Annotated[float, Field(ge=0, le=95)]] = Field(
        [0, 10, 20, 40, 60], min_length=2, max_length=MAX_LEVELS
    )
    images_per_level: int = Field(200, ge=1, le=2000)
    surface: Nanograss = Nanograss()


class Gan(Strict):
    """Pretraining on generated images. The defaults are the paper's, but for `width`, which it leaves out."""

    steps: int = Field(90_000, ge=1)  # of the critic
    generator_updates: int = Field(5, ge=1)  # to each of the critic's
    batch_size: int = Field(64, ge=2, le=1024)
    generator_learning_rate: float = Field(1e-3, gt=0)
    critic_learning_rate: float = Field(5e-6, gt=0)
    width: int = Field(64, ge=2, le=256)  # channels
    images_per_class: int = Field(1200, ge=2, le=10_000)
    pretraining_epochs: int = Field(5000, ge=1)


class Paper(Strict):
    """The paper's method. The defaults are its schedule, but for the mask's, which it leaves out."""

    mask: Literal["latitude", "random"] = "latitude"
    classes: Literal[2, 3, 4, 5] | None = None  # merges five levels as the paper does
    noise: Noise = Noise()  # added to the training images, anew in each epoch
    epochs: int = Field(500, ge=1)
    batch_size: int = Field(32, ge=1, le=1024)
    optimizer: Literal["sgd", "adam"] = "sgd"
    learning_rate: float = Field(1e-3, gt=0)
    mask_learning_rate: float = Field(0.01, gt=0)
    mask_share: float = Field(0.5, gt=0, le=1)  # of the epochs, after which the mask stays as it is
    gan: Gan | None = None


class ArsRecipe(Recipe):
    method: Method = "adaptive"
    scan: Scan = Scan()
    limits: Limits
    motion: Motion = Motion()
    detector: Detector = Detector()
    simulation: Simulation = Simulation()
    paper: Paper = Paper()

    @model_validator(mode="after")
    def _paper_is_chosen(self) -> Self:
        if "paper" in self.model_fields_set and self.method != "paper":
            raise ValueError('the section [paper] has no effect without method = "paper"')
        return self
