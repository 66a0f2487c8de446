"""A frames bundle's model card."""

from fabinspect.inspectors.frames.settings import Settings, Tool


def describe_scan(settings: Settings, tool: Tool, source: str, sure_nm: float) -> str:
    return (
        f"Finds and sizes bridges in stepping scans at {tool.optics.wavelength_nm:g} nm, NA "
        f"{tool.optics.numerical_aperture:g} and {tool.optics.pixel_nm:g} nm a pixel, with steps of "
        f"{tool.scan.step_px:g} px, and names particles and seams.\n\n"
        f"{_thresholds(settings, source)} That is a parallel bridge of about {sure_nm:.0f} nm. "
        "Widths hold only for the pattern's contrast in the recipe, unless labelled bridges were given."
    )


def describe_pairs(settings: Settings, source: str) -> str:
    return (
        "Compares an image with a reference of a good die, and lists the spots where they differ.\n\n"
        + _thresholds(settings, source)
    )


def _thresholds(settings: Settings, source: str) -> str:
    limits = settings.limits
    return (
        f"Its thresholds come from {source}. It lists scores over {settings.listed_score:.2f}, for "
        f"{limits.false_alarms_per_megapixel:g} false alarms a megapixel. One megapixel fails at "
        f"{settings.certain_score(1e6):.2f}, for a false-fail rate of {limits.false_fail_rate:g}."
    )
