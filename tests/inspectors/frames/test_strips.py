import numpy as np

from fabinspect.inspectors.frames.pairs.difference import in_strips
from tests.inspectors.frames.scans import shipped


def test_strips_give_what_the_whole_image_gives():
    bank = shipped("die-to-die").inspector.bank
    images = np.random.default_rng(0).normal(size=(2, 1, 131, 40)).astype(np.float32)
    np.testing.assert_allclose(in_strips(bank, images), bank(images)[0], atol=1e-6)
