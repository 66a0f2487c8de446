import numpy as np
from scipy import ndimage

from fabinspect.inspectors.frames.pairs.scoring import REACH_PX, SCALES_PX, in_strips
from tests.inspectors.frames.scans import shipped


def test_strips_give_the_gaussians_of_the_whole_image():
    images = np.random.default_rng(0).normal(size=(2, 231, 41)).astype(np.float32)
    strips = [strip for _, strip in in_strips(shipped("die-to-die").inspector.bank, *images)]
    expected = [
        [ndimage.gaussian_filter(image, px, mode="constant", radius=REACH_PX) for px in SCALES_PX]
        for image in images
    ]
    np.testing.assert_allclose(np.concatenate(strips, axis=2), expected, atol=1e-6)
