import numpy as np
import pytest
from scipy.special import j1

from fabinspect.inspectors.frames.scan.hologram import demodulate
from fabinspect.inspectors.frames.simulator.wafer import Bridge, Pattern
from tests.inspectors.frames.scans import OPTICS, simulate

QUIET = {
    "flicker": 0,
    "fixed_speckle": 0,
    "frame_speckle": 0,
    "pixel_gain": 0,
    "electrons": 1e12,
    "frames": 2,
}
SMOOTH = Pattern(roughness_nm=0, grating_contrast=0)


def contrast(bridge, optics):
    with_it, without = (simulate(each, pattern=SMOOTH, optics=optics, **QUIET) for each in ([bridge], []))
    return [a.image / b.image - 1 for a, b in zip(with_it, without, strict=True)], with_it[1].stage_x_px


def test_a_small_bridge_in_focus_is_an_airy_pattern_that_moves_with_the_stage():
    optics = OPTICS.model_copy(update={"defocus_nm": 0, "pupil_edge": 0.01})
    (first, second), step_px = contrast(Bridge(200, 96, "parallel", 40), optics)
    turn = 2 * np.pi * 0.9 / 405 * 31.3 * np.arange(1, 30)
    peak = 2 * -0.4 * (100 * 40) * np.pi * (0.9 / 405) ** 2
    np.testing.assert_allclose(first[97:126, 200], peak * 2 * j1(turn) / turn, atol=0.06 * abs(peak))
    assert second[96].argmin() == pytest.approx(200 - step_px, abs=1)


def test_an_h_scatters_as_its_area():
    plain, flared = (contrast(Bridge(200, 96, shape, 32), OPTICS)[0][0].min() for shape in ("parallel", "H"))
    assert flared / plain == pytest.approx((32 + 27.5 / 2) / 32, rel=0.05)


def test_a_hologram_gives_back_the_intensity():
    fringed = OPTICS.model_copy(update={"mode": "interferometric"})
    options = {**QUIET, "fixed_speckle": 0.08}
    hologram, plain = (
        simulate(optics=optics, **options)[0].image.astype("f4") for optics in (fringed, OPTICS)
    )
    lit_twice = plain * np.linspace(0.9, 1.05, 512)  # the reference beam is as uneven as the other
    binned = lit_twice.reshape(48, 4, 128, 4).mean(axis=(1, 3))
    recovered = demodulate(hologram, 4, OPTICS.cutoff_per_px)
    assert np.corrcoef(recovered[4:-4, 4:-4].ravel(), binned[4:-4, 4:-4].ravel())[0, 1] > 0.97
