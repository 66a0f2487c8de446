"""The paper's U-Net, from the layout and the twin's maps to the image and its quantiles (Eq. 28)."""

from collections.abc import Sequence

from torch import Tensor, nn

from fabinspect_training.layout.networks.unet import ImageNet, UNet

PHYSICS_MAPS = 6
LEVELS = 5


class PaperNet(ImageNet):
    inputs = ("physics",)
    crop_nm = 80

    def __init__(self, width: int) -> None:
        body = UNet(PHYSICS_MAPS, [width * 2**level for level in range(LEVELS)])
        super().__init__(body, nn.Conv2d(width, 3, 1))

    def render(self, features: Tensor, fields: Sequence[Tensor]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        image, lower, upper = self.head(features).sigmoid().split(1, 1)
        return image, lower, upper, (image * (1 - image)).mean((2, 3))
