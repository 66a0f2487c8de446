"""A film bundle's model card."""

from fabinspect.inspectors.film.settings import FEW_LAYERS, Layer, Settings


def describe(settings: Settings, sources: list[str], method: str) -> str:
    low, high = settings.wavelength_nm
    if len(settings.layers) > FEW_LAYERS:
        total_um = sum(layer.thickness_nm for layer in settings.layers) / 1000
        stack = f"{len(settings.layers)} layers, {total_um:.2f} um in all"
    else:
        stack = "; ".join(map(_layer, settings.layers))
    flaws = [f"{name} {value:.3g}" for name, value in settings.imperfections if value]
    facts = {
        "Measures": f"{settings.measures} at {settings.angles} degrees, {low:g} to {high:g} nm",
        "Stack, top first": f"{stack}, on {settings.substrate}",
        **{f"Constants of {name}": source for name, source in zip(settings.materials, sources, strict=True)},
        "Imperfections": ", ".join(flaws) or "none",
        "Method": method,
        "Built from": f"{settings.references} references and simulation"
        if settings.references
        else "simulation alone",
        "Sent to review": f"a residual above {settings.max_residual:.3g} rms, or an undetermined layer",
    }
    limit = (
        "It holds for the instrument and process of its references: rebuild it when `misfit` rises."
        if settings.references
        else "It assumes these optical constants. Build with your own references to calibrate them."
    )
    return "\n".join(f"- **{name}:** {fact}" for name, fact in facts.items()) + f"\n\n{limit}"


def _layer(layer: Layer) -> str:
    if layer.range_nm is None:
        return f"{layer.material} held at {layer.thickness_nm:g} nm"
    limits = ", passing {:g} to {:g}".format(*layer.limits_nm) if layer.limits_nm else ""
    return f"{layer.material} of {layer.range_nm[0]:g} to {layer.range_nm[1]:g} nm{limits}"
