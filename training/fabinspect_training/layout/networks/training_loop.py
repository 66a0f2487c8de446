"""The training loop that every layout network shares."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from fabinspect.progress import track

MOMENTUM = 0.9
WARM_UP = 0.03  # of the steps
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Jordan et al. 2024, Muon


def fit(module: nn.Module, loss: Callable[[], Tensor], steps: int, rate: float, description: str) -> None:
    """Hidden kernels move by orthogonalised momentum, which needs far fewer steps here than Adam alone."""
    free = [parameter for parameter in module.parameters() if parameter.requires_grad]
    kernels = {p: torch.zeros_like(p) for p in free if p.ndim == 4 and p.shape[-1] > 1}
    adam = torch.optim.Adam([p for p in free if p not in kernels], betas=(MOMENTUM, 0.99))
    for step in track(range(steps), description):
        now = rate * min((step + 1) / (WARM_UP * steps), 1, 1.5 * (1 - step / steps))
        module.zero_grad()
        loss().backward()
        nn.utils.clip_grad_norm_(free, 1)
        adam.param_groups[0]["lr"] = now / 4
        adam.step()
        with torch.no_grad():
            for kernel, momentum in kernels.items():
                assert kernel.grad is not None
                direction = kernel.grad.lerp(momentum.lerp_(kernel.grad, 1 - MOMENTUM), MOMENTUM)
                kernel.mul_(1 - now / 50).sub_(_orthogonal(direction), alpha=now)


def turned(batch: Sequence[Tensor], rng: np.random.Generator) -> list[Tensor]:
    """Maps in one of the square's eight orientations, in the memory order that convolves fastest."""
    axes = [axis for axis in (-1, -2) if rng.random() < 0.5]
    flipped = [maps.flip(axes) for maps in batch]
    flipped = [maps.mT for maps in flipped] if rng.random() < 0.5 else flipped
    return [maps.to(torch.float32, memory_format=torch.channels_last) for maps in flipped]


def _orthogonal(kernel: Tensor) -> Tensor:
    a, b, c = NEWTON_SCHULZ
    x: Tensor = kernel.flatten(1) / (kernel.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = a * x + (b * gram + c * gram @ gram) @ x
    return x.view(kernel.shape)
