"""From what a scan found to the outcome."""

from typing import NamedTuple

from fabinspect.bundle.network import Network
from fabinspect.inspection import Measure, Outcome, Verdict
from fabinspect.inspectors.layout.geometry.box import Box
from fabinspect.inspectors.layout.geometry.layer import MAX_LISTED_BOXES
from fabinspect.inspectors.layout.geometry.slivers import SLIVER_NM, SPECK_NM
from fabinspect.inspectors.layout.scan import hotspots
from fabinspect.inspectors.layout.scan.gallery import Place, closeup, likeliest
from fabinspect.inspectors.layout.scan.survey import Survey
from fabinspect.inspectors.layout.scan.whole_layout import Scan
from fabinspect.inspectors.layout.settings import Settings

UNFAMILIAR = (
    "the drawing is finer or denser than any that the model was trained on, "
    "first near ({}, {}) um, and is not judged there"
)
SLIVER = (
    f"a line or gap under {SLIVER_NM} nm, or a dot or hole under {SPECK_NM} nm, "
    "is too fine for the model to be sure of, first near ({}, {}) um"
)


class _Judgement(NamedTuple):
    verdict: Verdict
    cause: str | None = None
    reason: str | None = None


def outcome_of(survey: Survey, scan: Scan, image_network: Network, settings: Settings) -> Outcome:
    listed, counts = hotspots.merged(scan.fragments, survey.grid)
    slivers = sorted(survey.slivers)
    findings = {
        "top_cell": survey.layer.cell,
        "layer": survey.layer.name,
        "area_um2": float(f"{survey.drawn_area_um2:.6g}"),
        "area_is_estimate": not survey.is_whole,
        "scanned_fraction": scan.fraction,
        "tiles": scan.tiles,
        "distinct_tiles": scan.distinct_tiles,
        "peak_probability": round(scan.peak, 3),
        "counts": counts,
        "hotspots": listed,
        "unfamiliar_um": [box.um for box in scan.unfamiliar[:MAX_LISTED_BOXES]],
        "slivers_um": [box.um for box in slivers],
    }
    limit = settings.hotspot_probability
    places = likeliest(listed) or [{"x_um": scan.peak_nm[0] / 1000, "y_um": scan.peak_nm[1] / 1000}]
    verdict, cause, reason = _judged(scan, slivers, listed, counts)
    return Outcome(
        verdict,
        reason,
        cause,
        findings,
        measures={
            "hotspots": Measure(sum(counts.values()), high=0, is_count=True),
            "peak_probability": Measure(round(scan.peak, 3), high=limit),
        },
        misfit=scan.strangeness,
        doubt=min(scan.peak / limit, (1 - scan.peak) / (1 - limit)),
        evidence={
            "overview": scan.risk_map.maps,
            "overview_pixel_um": scan.risk_map.pixel_nm / 1000,
            "window_um": survey.window.um,
            "coverage": settings.coverage,
            "closeups": [closeup(image_network, settings, survey, p) for p in places if scan.tiles],
        },
    )


def _judged(scan: Scan, slivers: list[Box], listed: list[Place], counts: dict[str, int]) -> _Judgement:
    """The gravest problem gives the verdict and its cause, and the reason leaves out none."""
    problems = []
    if listed:
        tally = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
        worst = "the likeliest is a {class} at ({x_um}, {y_um}) um, with probability {probability}"
        problems.append((Verdict.FAIL, "hotspot", f"hotspots: {tally}; {worst.format_map(listed[0])}"))
    if not scan.is_whole:
        reason = f"the scan stopped at {scan.fraction:.1%} of the area"
        problems.append((Verdict.INCOMPLETE, "unfinished", reason))
    if scan.unfamiliar:
        problems.append((Verdict.REVIEW, "unfamiliar", UNFAMILIAR.format(*scan.unfamiliar[0].um)))
    if slivers:
        problems.append((Verdict.REVIEW, "sliver", SLIVER.format(*slivers[0].um)))
    if not problems:
        return _Judgement(Verdict.PASS)
    return _Judgement(*problems[0][:2], "; ".join(problem[2] for problem in problems))
