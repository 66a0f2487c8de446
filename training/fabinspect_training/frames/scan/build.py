"""The default scan model: from optics alone, better with clean scans, better still with labelled defects."""

from collections.abc import Sequence
from statistics import median

import numpy as np

from fabinspect.errors import InputError
from fabinspect.inspectors.frames.scan.search import ScanInspector
from fabinspect.inspectors.frames.settings import MatchedScan, Settings, Tool, Widths
from fabinspect.inspectors.frames.thresholds import Tail
from fabinspect_training.draft import Draft
from fabinspect_training.frames import calibration
from fabinspect_training.frames.calibration import Runner
from fabinspect_training.frames.recipe import FramesRecipe
from fabinspect_training.frames.scan import bank, namer
from fabinspect_training.frames.scan.scenes import clean_scene, coarse_tool
from fabinspect_training.frames.scan.templates import learn, likeness_note
from fabinspect_training.labels import Sample

# Peaks of a Gaussian field over z grow rare as z exp(-z^2 / 2) (Adler), a scale of about 2.1 in z^2.
# The safety factor covers small and short scans, which measure their own noise less well.
GAUSSIAN = Tail(start=1, per_megapixel=1, scale=2.1, power=2, safety=3)
PRIOR_PEAKS = 100
LEAST_SIMULATED_PEAKS, LEAST_MEASURED_PEAKS = 400, 30
HEADROOM = 2  # times the typical scan's sensitivity, beyond which a scan is too noisy to pass
UNLIMITED_NM = 1e30


def build_scan(recipe: FramesRecipe, samples: Sequence[Sample]) -> Draft:
    tool, limits = recipe.tool, recipe.limits
    widths = Widths(**recipe.bridges.model_dump(exclude={"must_see_nm"}))
    naming_rng, clean_rng = np.random.default_rng(recipe.seed).spawn(2)
    kernels, simulated_templates = bank.design(tool.optics, recipe.pattern)
    graphs = {"model": bank.export(kernels)}
    filters = Runner.of(graphs["model"])
    templates, notes = simulated_templates, list[str]()
    if samples:
        templates, notes = learn(templates, samples, tool, widths, filters)
    graphs["namer"] = namer.train(recipe, filters, simulated_templates, naming_rng)

    def probe(camera: Tool) -> ScanInspector:
        detector = MatchedScan(tool=camera, widths=widths, must_see_nm=UNLIMITED_NM)
        return ScanInspector(
            calibration.probing(detector), detector, filters, Runner.of(graphs["namer"]), templates
        )

    coarse = probe(coarse_tool(recipe))
    simulated = calibration.in_parallel(
        lambda rng: calibration.simulated_noise(
            coarse, clean_scene(recipe, rng).frames(rng), tool.optics.binning
        ),
        clean_rng.spawn(recipe.effort.clean_samples),
        "Simulating clean scans",
    )
    noises, source = [noise for noise in simulated if noise], "simulated clean scans"
    if not noises:
        raise InputError("no simulated scan could be inspected: check [optics], [scan] and [pattern]")
    tail = calibration.fit_tail(noises, limits, GAUSSIAN, PRIOR_PEAKS, LEAST_SIMULATED_PEAKS)
    if samples:
        noises, left_out = calibration.measured_noise(probe(tool), samples)
        tail = calibration.fit_tail(noises, limits, tail, PRIOR_PEAKS, LEAST_MEASURED_PEAKS)
        tail, extrapolation = calibration.held_to_clean(tail, noises, limits)
        notes, source = notes + left_out + extrapolation, f"{len(noises)} of the user's scans"
    sure_nm = median(noise.sensitivity_nm for noise in noises) * tail.certain(limits, 1)
    must_see_nm = recipe.bridges.must_see_nm or HEADROOM * max(sure_nm, widths.median_nm)
    detector = MatchedScan(tool=tool, widths=widths, must_see_nm=must_see_nm)
    settings = Settings(limits=limits, tail=tail, detector=detector)
    card = (
        f"Finds and sizes bridges in stepping scans at {tool.optics.wavelength_nm:g} nm, NA "
        f"{tool.optics.numerical_aperture:g} and {tool.optics.pixel_nm:g} nm a pixel, with steps of "
        f"{tool.scan.step_px:g} px, and names particles and seams.\n\n"
        f"{calibration.describe(settings, source)} That is a parallel bridge of about {sure_nm:.0f} nm. "
        "Widths hold only for the pattern's contrast in the recipe, unless labelled bridges were given."
    )
    return Draft(settings, graphs, card, {"templates": templates}, notes + likeness_note(templates))
