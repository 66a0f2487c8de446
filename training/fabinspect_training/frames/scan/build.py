"""The default scan model: from optics alone, better with clean scans, better still with labelled defects."""

from collections.abc import Sequence
from statistics import median

import numpy as np

from fabinspect.inspectors.frames.scan.condition import Gauge
from fabinspect.inspectors.frames.scan.search import ScanInspector
from fabinspect.inspectors.frames.settings import MatchedScan, Settings, Tool, Widths
from fabinspect.inspectors.frames.thresholds import Tail
from fabinspect_training.draft import Draft
from fabinspect_training.frames import card, noise
from fabinspect_training.frames.calibration import Prior, calibrate, fit_tail
from fabinspect_training.frames.recipe import FramesRecipe
from fabinspect_training.frames.scan import bank, namer
from fabinspect_training.frames.scan.scenes import clean_scene, coarse_tool
from fabinspect_training.frames.scan.templates import learn, likeness_note
from fabinspect_training.labels import Sample

# Peaks of a Gaussian field over z grow rare as z exp(-z^2 / 2) (Adler), a scale of about 2.1 in z^2.
# The safety factor covers small and short scans, which measure their own noise less well.
GAUSSIAN = Prior(Tail(start=1, per_megapixel=1, scale=2.1, power=2, safety=3), peaks=100, least_peaks=400)
LEAST_MEASURED_PEAKS = 30
HEADROOM = 2  # times the typical scan's sensitivity, beyond which a scan is too noisy to pass
UNLIMITED_NM = 1e30


def build_scan(recipe: FramesRecipe, samples: Sequence[Sample]) -> Draft:
    tool, limits = recipe.tool, recipe.limits
    widths = Widths(**recipe.bridges.model_dump(include=set(Widths.model_fields)))
    naming_rng, clean_rng = np.random.default_rng(recipe.seed).spawn(2)
    kernels, simulated_templates = bank.design(tool.optics, recipe.pattern)
    graphs = {"model": bank.export(kernels)}
    by_recipe = Gauge(tool, graphs["model"].network(), simulated_templates)
    templates, notes = learn(by_recipe, samples, tool, widths) if samples else (simulated_templates, [])
    graphs["namer"] = namer.train(recipe, by_recipe, naming_rng)

    def probe(camera: Tool) -> ScanInspector:
        detector = MatchedScan(tool=camera, widths=widths, must_see_nm=UNLIMITED_NM)
        gauge = Gauge(camera, by_recipe.bank, templates)
        return ScanInspector(noise.probing(detector), detector, gauge, graphs["namer"].network())

    noises = noise.simulated(
        probe(coarse_tool(recipe)),
        lambda rng: clean_scene(recipe, rng).frames(rng),
        clean_rng.spawn(recipe.effort.clean_samples),
        tool.optics.binning,
    )
    tail, source = fit_tail(noises, limits, GAUSSIAN), "simulated clean scans"
    least_kept, focus_nm = recipe.bridges.least_signal_kept, tool.optics.depth_nm
    if samples:
        prior = Prior(tail, GAUSSIAN.peaks, LEAST_MEASURED_PEAKS)
        tail, noises, remarks = calibrate(probe(tool), tool, samples, limits, prior)
        notes, source = [*notes, *remarks], f"{len(noises)} of the user's scans"
        least_kept *= median(each.findings["signal_kept"] for each in noises)
        usual_nm = [nm for each in noises if (nm := each.findings["defocus_nm"]) is not None]
        focus_nm += abs(median(usual_nm) - tool.optics.defocus_nm) if usual_nm else 0
    sigma_nm = median(each.findings["sensitivity_nm"] / each.findings["certain_score"] for each in noises)
    sure_nm = sigma_nm * tail.certain(limits, 1)
    must_see_nm = recipe.bridges.must_see_nm or HEADROOM * max(sure_nm, widths.median_nm)
    detector = MatchedScan(
        tool=tool,
        widths=widths,
        must_see_nm=must_see_nm,
        least_signal_kept=least_kept,
        max_focus_error_nm=recipe.bridges.max_focus_error_nm or focus_nm,
    )
    settings = Settings(limits=limits, tail=tail, detector=detector)
    text = card.describe_scan(settings, tool, source, sure_nm)
    return Draft(settings, graphs, text, {"templates": templates}, notes + likeness_note(templates))
