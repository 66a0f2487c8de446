"""The conditional WGAN-GP (the paper's sections II-E and II-F). It gives the layers but not their sizes."""

import numpy as np
import torch
from torch import Tensor, nn

from fabinspect.inspectors.ars.tool.hemisphere import SIZE
from fabinspect.progress import track
from fabinspect_training.ars.paper.processor import DEVICE, fast_arithmetic
from fabinspect_training.ars.paper.training import Images
from fabinspect_training.ars.recipe import Gan

LATENT = 100
EMBEDDING = 50
SEED_SIZE = SIZE // 4
GRADIENT_PENALTY = 10
ADAM_BETAS = (0.5, 0.999)
LEAK = 0.2


def _label_plane(classes: int, size: int) -> nn.Module:
    return nn.Sequential(
        nn.Embedding(classes, EMBEDDING), nn.Linear(EMBEDDING, size**2), nn.Unflatten(1, (1, size, size))
    )


class Generator(nn.Module):
    """It draws log(1 + intensity / mean), since speckle spans decades."""

    def __init__(self, classes: int, width: int, mean_intensity: float, brightest: float) -> None:
        super().__init__()
        self.classes, self.mean_intensity, self.brightest = classes, mean_intensity, brightest
        self.label = _label_plane(classes, SEED_SIZE)
        self.seed = nn.Sequential(
            nn.Linear(LATENT, width * SEED_SIZE**2),
            nn.LeakyReLU(LEAK),
            nn.Unflatten(1, (width, SEED_SIZE, SEED_SIZE)),
        )
        self.upsample = nn.Sequential(
            nn.ConvTranspose2d(width + 1, width, 4, stride=2, padding=1),
            nn.LeakyReLU(LEAK),
            nn.ConvTranspose2d(width, 1, 4, stride=2, padding=1),
        )

    def forward(self, classes: Tensor) -> Tensor:
        noise = torch.randn(len(classes), LATENT, device=classes.device)
        maps = torch.cat([self.seed(noise), self.label(classes)], dim=1)
        return nn.functional.softplus(
            self.upsample(maps.contiguous(memory_format=torch.channels_last)).float()
        )

    @torch.no_grad()
    def sample(self, per_class: int) -> Images:
        classes = torch.arange(self.classes).repeat(per_class)
        drawn = torch.cat([self(batch.to(DEVICE)).cpu() for batch in classes.split(64)])
        # The exponential would turn a small overshoot into a pixel that outshines all the rest.
        pixels = (drawn[:, 0].expm1() * self.mean_intensity).clamp(max=self.brightest)
        return Images(pixels.numpy(), classes.numpy())


class Critic(nn.Module):
    def __init__(self, classes: int, width: int) -> None:
        super().__init__()
        self.label = _label_plane(classes, SIZE)
        self.score = nn.Sequential(
            nn.Conv2d(2, width, 4, stride=2, padding=1),
            nn.LeakyReLU(LEAK),
            nn.Conv2d(width, width, 4, stride=2, padding=1),
            nn.LeakyReLU(LEAK),
            nn.Flatten(),
            nn.Linear(width * SEED_SIZE**2, 1),
        )

    def forward(self, images: Tensor, classes: Tensor) -> Tensor:
        planes = torch.cat([images, self.label(classes)], dim=1)
        score: Tensor = self.score(planes.contiguous(memory_format=torch.channels_last))
        return score.float()


def train_generator(images: Images, gan: Gan, rng: np.random.Generator) -> Generator:
    count, mean_intensity = int(images.classes.max()) + 1, float(images.pixels.mean())
    generator = Generator(count, gan.width, mean_intensity, float(images.pixels.max())).to(DEVICE)
    critic = Critic(count, gan.width).to(DEVICE)
    generating = torch.optim.Adam(generator.parameters(), gan.generator_learning_rate, ADAM_BETAS, fused=True)
    judging = torch.optim.Adam(critic.parameters(), gan.critic_learning_rate, ADAM_BETAS, fused=True)
    for _ in track(range(gan.steps), "Training the GAN"):
        batch = images.take(rng.integers(len(images.classes), size=gan.batch_size))
        pixels, classes = (torch.from_numpy(part).to(DEVICE) for part in batch)
        real = (pixels[:, None].clamp(min=0) / mean_intensity).log1p()
        with fast_arithmetic():
            loss = _critic_loss(critic, real, generator(classes).detach(), classes)
        _descend(judging, loss)
        for _ in range(gan.generator_updates):
            with fast_arithmetic():
                loss = -critic(generator(classes), classes).mean()  # equation 3
            _descend(generating, loss)
    return generator


def _critic_loss(critic: Critic, real: Tensor, fake: Tensor, classes: Tensor) -> Tensor:
    """Equations 1 and 2."""
    between = torch.lerp(fake, real, torch.rand(len(real), 1, 1, 1, device=real.device)).requires_grad_()
    (slope,) = torch.autograd.grad(critic(between, classes).sum(), between, create_graph=True)
    penalty = ((slope.flatten(1).norm(dim=1) - 1) ** 2).mean()
    loss: Tensor = critic(fake, classes).mean() - critic(real, classes).mean() + GRADIENT_PENALTY * penalty
    return loss


def _descend(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward(inputs=optimizer.param_groups[0]["params"])
    optimizer.step()
