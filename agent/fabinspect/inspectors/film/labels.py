"""A film's labels: the reference thickness of each layer that is measured."""

from fabinspect.bundle import Bundle
from fabinspect.inspectors.film.settings import Interval, Settings
from fabinspect.quality.labels import Form, Quantity

RANGE_MARGIN = 0.1  # of its range, by which a label may lie outside it
SMALL_ERROR_NM = 0.1  # about what TEM itself can tell


def form(bundle: Bundle) -> Form:
    return Form(SMALL_ERROR_NM, quantities(bundle.settings(Settings)))


def quantities(settings: Settings) -> list[Quantity]:
    return [_thickness(i, layer.range_nm) for i, layer in enumerate(settings.layers) if layer.range_nm]


def _thickness(index: int, range_nm: Interval) -> Quantity:
    low, high = range_nm
    margin = RANGE_MARGIN * (high - low)
    return Quantity(
        f"layer_{index + 1}_nm",
        max(low - margin, 0),
        high + margin,
        lambda found: found["thickness_nm"][index],
    )
