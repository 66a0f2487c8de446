"""The image network on one raster: the virtual SEM image, its interval and its Grad-CAM map."""

from typing import NamedTuple

import cv2

from fabinspect.arrays import Map
from fabinspect.bundle.network import Network
from fabinspect.inspectors.layout.maps import as_map
from fabinspect.inspectors.layout.networks.inputs import image_fields
from fabinspect.inspectors.layout.settings import Settings


class Prediction(NamedTuple):
    image: Map
    lower: Map
    upper: Map
    attribution: Map  # it shows what the image depends on, and is no probability


def predict(network: Network, settings: Settings, drawn: Map, density: float, trim_nm: int = 0) -> Prediction:
    """For a square 1 nm raster, less a border that counts only towards the inputs.

    The paper's network reads the twin's maps, so it pays for the whole twin first.
    """
    if settings.method == "paper":
        from fabinspect.inspectors.layout.twin.chain import solve  # numba is slow to start

        fields = [solve(drawn, density, settings.process).physics_maps()]
    else:
        fields = list(image_fields(drawn, density, settings.process, settings.wall_bias_nm))
    trimmed = (_trimmed(field, trim_nm * field.shape[-1] // len(drawn)) for field in fields)
    image, lower, upper, cam = (maps[0, 0] for maps in network(*trimmed))
    return Prediction(image, lower, upper, as_map(cv2.resize(cam, image.shape[::-1])))


def _trimmed(maps: Map, px: int) -> Map:
    return as_map(maps[None, :, px : -px or None, px : -px or None])
