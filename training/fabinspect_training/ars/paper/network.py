"""The sampling layer and the CNN (the paper's sections II-C and II-D)."""

import torch
from torch import Tensor, nn

from fabinspect.inspectors.ars.tool.hemisphere import SIZE

FILTERS, POOL, FEATURES = 16, 6, 200


class FixedMask(nn.Module):
    mask: Tensor

    def __init__(self, mask: Tensor) -> None:
        super().__init__()
        self.register_buffer("mask", mask)

    @classmethod
    def random(cls, allowed: Tensor, budget: int) -> "FixedMask":
        """The baseline: points drawn once, uniformly over the image."""
        chosen = (torch.rand(allowed.shape) + allowed).flatten().topk(budget).indices
        return cls(torch.zeros(allowed.numel()).index_fill(0, chosen, 1).view_as(allowed))

    def forward(self) -> Tensor:
        return self.mask


class LatitudeMask(nn.Module):
    """A sampling rate for each of the 180 arcs, scaled to the budget; an arc's points are evenly spaced."""

    allowed: Tensor

    def __init__(self, allowed: Tensor, budget: int) -> None:
        super().__init__()
        self.budget = budget
        self.register_buffer("allowed", allowed)
        self.rates = nn.Parameter(0.45 + 0.1 * torch.rand(SIZE))

    def forward(self) -> Tensor:
        room = self.allowed.sum(0)
        wanted = self.rates.clamp(1e-6, 1) * room
        points = wanted * self.budget / wanted.sum()
        counts = _apportion(points.detach(), room, self.budget)
        # A pixel is read where the running count along its arc passes a whole number.
        reached = torch.floor(self.allowed.cumsum(0) * counts / room.clamp(min=1) + 0.5)
        hard = reached.diff(dim=0, prepend=torch.zeros_like(reached[:1]))
        # The straight-through estimator: the identity for rates between 0 and 1, and no gradient outside.
        soft = (points / room.clamp(min=1)).clamp(0, 1) * self.allowed
        return hard + (soft - soft.detach())


def _apportion(points: Tensor, room: Tensor, budget: int) -> Tensor:
    """Whole numbers that add up to the budget, by largest remainder."""
    counts = torch.minimum(points.floor(), room)
    while missing := budget - int(counts.sum()):
        has_room = counts < room
        claims = torch.where(has_room, points - counts, -torch.inf)
        counts[claims.topk(min(missing, int(has_room.sum()))).indices] += 1
    return counts


class CompressedLearner(nn.Module):
    """From images to logits, through the mask."""

    def __init__(self, mask: nn.Module, classes: int, mean_intensity: float) -> None:
        super().__init__()
        self.mask = mask
        self.mean_intensity = mean_intensity
        self.convolution = nn.Conv2d(1, FILTERS, 2, padding=1)
        self.hidden = nn.Linear(FILTERS * (SIZE // POOL) ** 2, FEATURES)
        self.output = nn.Linear(FEATURES, classes)

    def features(self, images: Tensor) -> Tensor:
        sampled = images * self.mask() / self.mean_intensity
        # Channels last, and the ReLU after the pooling with which it commutes: the same sums, far faster.
        maps = self.convolution(sampled[..., None].permute(0, 3, 1, 2))
        return torch.relu(self.hidden(nn.functional.max_pool2d(maps, POOL).relu().flatten(1)))

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.output(self.features(images))
        return logits
