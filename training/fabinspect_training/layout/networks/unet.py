"""A U-Net, and what an image network makes of its last features."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, max_pool2d


class UNet(nn.Module):
    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(_block(a, b) for a, b in pairwise([inputs, *widths]))
        self.decoder = nn.ModuleList(_block(deep + skip, skip) for deep, skip in pairwise(widths[::-1]))

    def forward(self, maps: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for block in self.encoder:
            maps = block(max_pool2d(maps, 2) if skips else maps)
            skips.append(maps)
        for block, skip in zip(self.decoder, skips[-2::-1], strict=True):
            maps = block(torch.cat([interpolate(maps, scale_factor=2.0), skip], 1))
        return maps


def _block(inputs: int, outputs: int) -> nn.Sequential:
    first, second = nn.Conv2d(inputs, outputs, 3, padding=1), nn.Conv2d(outputs, outputs, 3, padding=1)
    for convolution in (first, second):
        nn.init.kaiming_normal_(convolution.weight)
    return nn.Sequential(first, nn.ReLU(inplace=True), second, nn.ReLU(inplace=True))


class ImageNet(nn.Module):
    """Gives a virtual SEM image, its conformal interval (Eq. 32) and its Grad-CAM map (Eqs. 35 and 36)."""

    inputs: tuple[str, ...]
    crop_nm: int  # on which it is trained
    correction: Tensor  # q* of Eq. 32

    def __init__(self, body: UNet, head: nn.Conv2d) -> None:
        super().__init__()
        self.body, self.head = body, head
        self.register_buffer("correction", torch.zeros(()))

    def render(self, features: Tensor, fields: Sequence[Tensor]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The image, its two quantiles, and the mean image's gradient by each of `head`'s first outputs.

        That gradient is written out, so that Grad-CAM needs no backward pass when it is served.
        """
        raise NotImplementedError

    def features(self, fields: Sequence[Tensor], in_bfloat16: bool = False) -> Tensor:
        with torch.autocast("cpu", enabled=in_bfloat16):
            features: Tensor = self.body(fields[-1])
        return features.float()

    def forward(self, *fields: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        features = self.features(fields)
        image, lower, upper, gradient = self.render(features, fields)
        alpha = gradient @ self.head.weight[: gradient.shape[1], :, 0, 0]
        cam = (alpha[:, :, None, None] * features).sum(1, keepdim=True).relu()
        cam = cam / (cam.amax((2, 3), keepdim=True) + 1e-12)
        return image, lower - self.correction, upper + self.correction, cam
