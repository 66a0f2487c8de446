"""The image network on one place: the virtual SEM image, its interval and its Grad-CAM map."""

from typing import Any, NamedTuple

import cv2

from fabinspect.bundle.network import Network
from fabinspect.inspectors.layout.fields import image_fields
from fabinspect.inspectors.layout.maps import TILE_NM, Map, as_map, coarsen
from fabinspect.inspectors.layout.raster import rasterise
from fabinspect.inspectors.layout.reading import Box
from fabinspect.inspectors.layout.scoring import as_bytes
from fabinspect.inspectors.layout.settings import Settings
from fabinspect.inspectors.layout.survey import Survey
from fabinspect.inspectors.layout.twin.chain import solve

KEPT_NM, KEPT_PIXEL_NM = 256, 2


class Prediction(NamedTuple):
    image: Map
    lower: Map
    upper: Map
    attribution: Map  # it shows what the image depends on, and is no probability


def predict(network: Network, settings: Settings, drawn: Map, density: float) -> Prediction:
    """For a 1 nm raster. The paper's network reads the twin's maps, so it pays for the whole twin first."""
    if settings.method == "paper":
        fields = [solve(drawn, density, settings.process).physics_maps()]
    else:
        fields = list(image_fields(drawn, density, settings.process, settings.wall_bias_nm))
    image, lower, upper, cam = (maps[0, 0] for maps in network(*(field[None] for field in fields)))
    return Prediction(image, lower, upper, as_map(cv2.resize(cam, image.shape[::-1])))


def surroundings(survey: Survey, x_nm: float, y_nm: float) -> tuple[Map, float]:
    """The 1 nm raster of the tile centred on a place, and the long-range density there."""
    tile = Box(x_nm, y_nm, x_nm, y_nm).grown(TILE_NM / 2)
    return rasterise(survey.edges_in(tile), tile[:2], (1, 1), (TILE_NM, TILE_NM)), survey.density_at(
        x_nm, y_nm
    )


def closeup(network: Network, settings: Settings, survey: Survey, place: dict[str, Any]) -> dict[str, Any]:
    """A place with `x_um` and `y_um`, and small pictures of it for the evidence."""
    drawn, density = surroundings(survey, place["x_um"] * 1000, place["y_um"] * 1000)
    image, lower, upper, attribution = predict(network, settings, drawn, density)
    middle = slice((TILE_NM - KEPT_NM) // 2, (TILE_NM + KEPT_NM) // 2)
    maps = {"drawn": drawn, "image": image, "interval": upper - lower, "attribution": attribution}
    pictures = {name: as_bytes(coarsen(m[middle, middle], KEPT_PIXEL_NM)) for name, m in maps.items()}
    return place | pictures | {"width_nm": KEPT_NM}
