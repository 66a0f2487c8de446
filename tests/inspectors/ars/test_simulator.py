import numpy as np
import pytest

from fabinspect.inspectors.ars.simulator.nanograss import Nanograss, Rods, grow
from fabinspect.inspectors.ars.simulator.noise import Noise
from fabinspect.inspectors.ars.simulator.scatter import cross_section
from fabinspect.inspectors.ars.tool.hemisphere import pixel_centres, polar
from tests.inspectors.ars.scans import image


def test_it_agrees_with_the_discrete_dipole_solution_for_163_rods_on_glass(data):
    adda = np.load(data / "ars/adda/gauss163_glass.npz")
    xy_um, radius_um, height_um = adda["rods_um"][:, :2], *adda["rods_um"][:, 2:].T
    beam = np.exp(-(xy_um**2).sum(axis=1) / adda["waist_um"] ** 2)

    ours = cross_section(Nanograss(), Rods(xy_um, radius_um, height_um, per_um2=0.208**-2), beam)

    solid_angle = np.sin(np.radians(adda["theta_deg"]))
    assert np.corrcoef(np.log(ours).ravel(), np.log(adda["intensity_x"]).ravel())[0, 1] >= 0.85
    assert 0.65 <= (ours * solid_angle).sum() / (adda["intensity_x"] * solid_angle).sum() <= 1.35
    assert np.degrees(polar(pixel_centres())) == pytest.approx(
        np.dstack([adda["theta_deg"], adda["phi_deg"]])
    )


@pytest.mark.parametrize("cluster_um", [0, 0.3])
def test_the_asked_share_of_rods_is_missing(cluster_um):
    grass = Nanograss(cluster_um=cluster_um)
    whole, thinned = (grow(grass, level, np.random.default_rng(0)) for level in (0, 40))

    assert len(thinned.xy_um) / len(whole.xy_um) == pytest.approx(0.6, abs=0.03)


def test_the_speckle_is_fully_developed_and_the_pole_is_hidden():
    near_pole = image(20)[:, np.r_[60:85, 95:120]]

    assert near_pole.std() / near_pole.mean() == pytest.approx(1, abs=0.1)
    assert not image(20)[:, 87:93].any()


def test_the_noise_has_the_strength_that_the_paper_states():
    flat, rng = np.full((180, 180), 2.0), np.random.default_rng(0)

    assert Noise(snr_db=20).added_to(flat, rng).std() == pytest.approx(0.2, rel=0.02)
    assert Noise(speckle_variance=0.2).added_to(flat, rng).var() == pytest.approx(0.8, rel=0.03)
