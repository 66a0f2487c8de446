"""Full-size simulated scans with known defects, on which the documented figures are measured."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator

from fabinspect.inspectors.frames.optics import Optics
from fabinspect.inspectors.frames.reading import Frame
from fabinspect.inspectors.frames.settings import Tool
from fabinspect.inspectors.frames.simulator.microscope import Microscope
from fabinspect.inspectors.frames.simulator.wafer import (
    Bridge,
    Feature,
    Pattern,
    Shape,
    random_particle,
    random_seam,
)
from fabinspect_training.frames.truth import MarkedDefect

Size = tuple[Shape, float]

SLOT_PX = (220, 64)  # of wafer for each bridge, across and down, so that tripoles do not overlap


@dataclass(frozen=True)
class Trial:
    """One scan of 16 frames of 1344 x 1024 pixels."""

    tool: Tool
    seed: Sequence[int]
    bridges: Sequence[Size] = ()
    particles: int = 0
    seams: int = 0
    fault: Mapping[str, float] = field(default_factory=dict)  # fields of the optics or the microscope

    def run(self) -> tuple[list[MarkedDefect], Iterator[Frame]]:
        """The bridges, and the frames. These carry no stage positions, as a TIFF file would not."""
        lens = {key: value for key, value in self.fault.items() if key in Optics.model_fields}
        camera: dict[str, Any] = {key: value for key, value in self.fault.items() if key not in lens}
        microscope = Microscope(self.tool.optics.model_copy(update=lens), self.tool.scan.step_px, **camera)
        rng = np.random.default_rng(self.seed)
        bridges = self._place_bridges(microscope, rng)
        length, height = microscope.length_px, microscope.height_px
        features: list[Feature] = [*bridges]
        features += [
            random_particle(x, y, rng) for x, y in rng.random((self.particles, 2)) * (length, height)
        ]
        pixel_nm = self.tool.optics.pixel_nm
        features += [random_seam(rng.random() * length, height, pixel_nm, rng) for _ in range(self.seams)]
        labels = [
            MarkedDefect(each.x_px, each.y_px, f"{each.shape}_bridge", each.width_nm) for each in bridges
        ]
        return labels, (Frame(image=frame.image) for frame in microscope.scan(Pattern(), features, rng))

    def _place_bridges(self, microscope: Microscope, rng: Generator) -> list[Bridge]:
        """Anywhere that at least half of the frames see."""
        start = microscope.frames // 2 * microscope.step_px
        room = np.array([microscope.length_px - 2 * start, microscope.height_px])
        counts = room // SLOT_PX
        slots = rng.permutation(np.argwhere(np.ones(counts.astype(int))))
        places = (slots + rng.uniform(0.3, 0.7, slots.shape)) * room / counts + (start, 0)
        return [Bridge(x, y, *size) for (x, y), size in zip(places, self.bridges, strict=False)]
