"""A designer who submits small layouts."""

import numpy as np

from fabinspect.bundle import Bundle
from fabinspect.inspection import Playback
from fabinspect.inspectors.layout.geometry.strokes import write
from fabinspect.inspectors.layout.reading import Submission
from fabinspect.inspectors.layout.simulator import grating


def simulate(bundle: Bundle, rng: np.random.Generator, *, faulty: bool) -> Playback:
    width_nm = int(rng.choice([24, 32, 45, 60]))
    faults = int(rng.integers(2, 7)) if faulty else 0
    strokes, _ = grating(
        rng, faults, width_nm=width_nm, space_nm=width_nm, size_nm=3600, degrees=90 * int(rng.integers(2))
    )
    yield Submission(layout=write(strokes, f"GRATING_{width_nm}"))
