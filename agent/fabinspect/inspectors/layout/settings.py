"""What a layout bundle's manifest holds."""

from typing import Literal

from fabinspect.inspectors.layout.twin.process import Process
from fabinspect.strict import Strict

CLASSES = ("bridge", "pinch", "void")
STAGES = ("exposure", "etch", "imprint")

Method = Literal["slim", "paper"]  # of the network that draws the virtual SEM image
Tone = Literal["lines", "spaces"]  # what the drawn shapes are in the final resist


class Settings(Strict):
    method: Method
    tone: Tone
    process: Process
    wall_bias_nm: float  # how far the process moves a lone wall after development
    hotspot_probability: float
    coverage: float  # of the image's intervals
    max_density: float  # the most that it was trained on
    max_intricacy_per_nm: float  # likewise
