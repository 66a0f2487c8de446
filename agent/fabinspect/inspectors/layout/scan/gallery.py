"""Close-ups of a scan's worst places, for its evidence."""

from itertools import chain, islice, zip_longest
from typing import Any

from fabinspect.arrays import Map
from fabinspect.bundle.network import Network
from fabinspect.inspectors.layout.geometry.box import Box
from fabinspect.inspectors.layout.maps import TILE_NM, as_bytes, coarsen
from fabinspect.inspectors.layout.networks.virtual_sem import predict
from fabinspect.inspectors.layout.scan.survey import Survey
from fabinspect.inspectors.layout.settings import CLASSES, Settings

PLACES = 6
SHOWN_NM, SHOWN_PIXEL_NM = 256, 2
TRIM_NM = 96  # of the tile, which leaves the network 80 nm around what is shown

Place = dict[str, Any]  # with `x_um` and `y_um`


def likeliest(hotspots: list[Place]) -> list[Place]:
    """Of each class in turn."""
    by_class = [[hotspot for hotspot in hotspots if hotspot["class"] == name] for name in CLASSES]
    return list(islice(filter(None, chain.from_iterable(zip_longest(*by_class))), PLACES))


def closeup(network: Network, settings: Settings, survey: Survey, place: Place) -> Place:
    tile = Box.around(place["x_um"] * 1000, place["y_um"] * 1000, TILE_NM)
    drawn, density = survey.raster(tile, 1)
    image, lower, upper, attribution = predict(network, settings, drawn, density, TRIM_NM)
    maps = {"drawn": drawn, "image": image, "interval": upper - lower, "attribution": attribution}
    shown = {name: _middle(values) for name, values in maps.items()}
    shown["attribution"] /= shown["attribution"].max() + 1e-9  # its peak may have been cut off
    pictures = {name: as_bytes(values) for name, values in shown.items()}
    return place | pictures | {"width_nm": SHOWN_NM}


def _middle(values: Map) -> Map:
    middle = slice((len(values) - SHOWN_NM) // 2, (len(values) + SHOWN_NM) // 2)
    return coarsen(values[middle, middle], SHOWN_PIXEL_NM)
