"""The default image network. It learns how each edge strays from a lone wall's, not how edges look."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, softplus

from fabinspect.inspectors.layout.maps import PIXEL_NM
from fabinspect.inspectors.layout.networks.inputs import IMAGE_FIELDS
from fabinspect.inspectors.layout.twin.process import Sem
from fabinspect.inspectors.layout.twin.sem import brightness
from fabinspect_training.layout.networks.unet import ImageNet, UNet

WIDTHS = (16, 24, 32)
NUDGE_NM = 0.05
GREY = 0.02  # of brightness for each unit of output, to match the outputs that are in nm


class SlimNet(ImageNet):
    inputs = ("edge_nm", "fields")
    crop_nm = 112

    def __init__(self, sem: Sem) -> None:
        super().__init__(UNet(IMAGE_FIELDS, WIDTHS), nn.Conv2d(WIDTHS[0], 4, 1))
        self.sem = sem

    def render(self, features: Tensor, fields: Sequence[Tensor]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        shift_nm, shade, roughness_nm, grain = self.head(features).split(1, 1)
        shift_nm, shade, roughness_nm, grain = (
            interpolate(coarse, scale_factor=float(PIXEL_NM), mode="bilinear")
            for coarse in (shift_nm, GREY * shade, softplus(roughness_nm), GREY * softplus(grain))
        )
        outer, inner = (
            brightness(fields[0] + shift_nm + nudge, self.sem, tanh=torch.tanh)
            for nudge in (-NUDGE_NM, NUDGE_NM)
        )
        image, slope = (outer + inner) / 2 + shade, (inner - outer) / (2 * NUDGE_NM)
        half_width = ((roughness_nm * slope.detach()) ** 2 + grain**2 + 1e-8).sqrt()
        by_shift = slope.mean((2, 3))
        gradient = torch.cat([by_shift, torch.full_like(by_shift, GREY)], 1)
        return image, image.detach() - half_width, image.detach() + half_width, gradient
