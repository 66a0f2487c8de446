"""How like real images the generated ones are: the four measures of the paper's table I."""

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel

from fabinspect.arrays import Array

# Wang, Simoncelli and Bovik's exponents by scale, window and stabilisers.
SCALE_WEIGHTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)
WINDOW_SIGMA_PX = 1.5
C1, C2 = 0.01**2, 0.03**2


def fid(real: Array, fake: Array) -> float:
    """The Frechet distance between Gaussians fitted to two sets of features."""
    a, b = ((features - features.mean(axis=0)) / np.sqrt(len(features) - 1) for features in (real, fake))
    trace_of_root = np.linalg.norm(a @ b.T, "nuc")  # Tr sqrt(cov(a) cov(b)), with no matrix root to fail
    shift = real.mean(axis=0) - fake.mean(axis=0)
    return float(shift @ shift + (a**2).sum() + (b**2).sum() - 2 * trace_of_root)


def mmd(real: Array, fake: Array) -> float:
    """MMD squared, with a Gaussian kernel as wide as the median distance between real features."""
    gamma = 1 / (2 * np.median(pdist(real, "sqeuclidean")))
    return _unbiased_mmd(rbf_kernel(np.r_[real, fake], gamma=gamma), len(real))


def kid(real: Array, fake: Array) -> float:
    return _unbiased_mmd(polynomial_kernel(np.r_[real, fake], degree=3), len(real))


def _unbiased_mmd(kernel: Array, count: int) -> float:
    others = np.where(np.eye(len(kernel)), np.nan, kernel)
    within = np.nanmean(others[:count, :count]) + np.nanmean(others[count:, count:])
    return float(within - 2 * kernel[:count, count:].mean())


def ms_ssim(real: Array, fake: Array) -> float:
    """The mean over pairs of images, scaled so that the brightest real pixel is 1."""
    x, y = real / real.max(), fake / real.max()
    similarity = np.ones(len(x))
    for weight in SCALE_WEIGHTS:
        mx, my, xx, yy, xy = gaussian_filter(
            np.stack([x, y, x * x, y * y, x * y]), WINDOW_SIGMA_PX, axes=(2, 3)
        )
        term = (2 * (xy - mx * my) + C2) / (xx - mx**2 + yy - my**2 + C2)  # contrast and structure
        if weight == SCALE_WEIGHTS[-1]:
            term *= (2 * mx * my + C1) / (mx**2 + my**2 + C1)  # luminance
        similarity *= np.maximum(term.mean(axis=(1, 2)), 0) ** weight
        x, y = _halve(x), _halve(y)
    return float(similarity.mean())


def _halve(images: Array) -> Array:
    half = images.shape[1] // 2
    return np.asarray(images[:, : 2 * half, : 2 * half].reshape(-1, half, 2, half, 2).mean(axis=(2, 4)))
