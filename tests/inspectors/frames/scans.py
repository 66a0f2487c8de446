"""Small simulated scans, and inspecting them with the shipped model."""

from functools import cache

import numpy as np

from fabinspect.inspection import drive, replay
from fabinspect.inspectors.frames.optics import Optics
from fabinspect.inspectors.frames.reading import Frame
from fabinspect.inspectors.frames.simulator.microscope import Microscope
from fabinspect.inspectors.frames.simulator.wafer import Pattern
from fabinspect.offline import Model

OPTICS = Optics(wavelength_nm=405, numerical_aperture=0.9, pixel_nm=31.3, defocus_nm=150)

shipped = cache(Model)


def simulate(features=(), *, seed=0, pattern=None, optics=OPTICS, **microscope):
    microscope = Microscope(optics, **{"height_px": 192, "width_px": 512, "frames": 8, **microscope})
    return list(microscope.scan(pattern or Pattern(), features, np.random.default_rng(seed)))


def images_of(frames):
    return [frame.image for frame in frames]


def inspect(frames, model="bridge-scan", **options):
    """Frames, or bare images with no numbers or positions."""
    readings = (each if isinstance(each, Frame) else Frame(image=each) for each in frames)
    return drive(shipped(model).inspector, replay(readings), **options)


def near(outcome, x_px, y_px, reach_px=6):
    defects = outcome.findings["defects"]
    return [each for each in defects if np.hypot(each["x_px"] - x_px, each["y_px"] - y_px) < reach_px]


def bridges(outcome):
    return [each for each in outcome.findings["defects"] if each["class"].endswith("_bridge")]
