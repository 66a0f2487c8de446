import numpy as np
import pytest

from fabinspect.inspectors.layout.geometry.box import Box
from fabinspect.inspectors.layout.geometry.raster import rasterise
from fabinspect.inspectors.layout.geometry.strokes import box, outline
from fabinspect.inspectors.layout.maps import as_map
from fabinspect.inspectors.layout.settings import CLASSES
from fabinspect.inspectors.layout.twin import filling
from fabinspect.inspectors.layout.twin.chain import solve
from fabinspect.inspectors.layout.twin.coating import thickness_deviation
from fabinspect.inspectors.layout.twin.etching import etch
from fabinspect.inspectors.layout.twin.process import Coating, Etch, Fill, Process
from fabinspect.inspectors.layout.twin.variation import failure_rates


def solved(*strokes, density=0.3, size=256):
    return solve(rasterise(outline(strokes), Box.around(0, 0, size), (size, size)), density, Process())


def worst(solution):
    rates = failure_rates(solution, np.random.default_rng(0))[:, -1].max(axis=(1, 2))
    return dict(zip(CLASSES, rates.tolist(), strict=True))


def trench(width_nm, offset_nm=0):
    from_wall = width_nm / 2 - np.abs(np.arange(160) + 0.5 - 80 - offset_nm)
    mould = etch(as_map(np.tile(np.clip(0.07 * from_wall, -0.5, 0.5), (16, 1))), Etch())
    return mould.depth_nm.max(), width_nm + 2 * mould.wall_shift_nm[8, int(80 + width_nm / 2)]


def test_etch_lag_and_widths_match_viennaps(data):
    openings, depths, widths = np.loadtxt(
        data / "layout/etch/rie_lag_viennaps.csv", delimiter=",", skiprows=1
    ).T
    our_depths, our_widths = np.array([trench(opening) for opening in openings]).T
    assert our_depths / our_depths[-1] == pytest.approx(depths / depths[-1], abs=0.03)
    assert our_widths == pytest.approx(widths, abs=1)


def test_the_etched_width_does_not_depend_on_where_the_grid_falls():
    assert np.ptp([trench(60, offset)[1] for offset in np.arange(0, 4, 0.5)]) < 0.5


@pytest.mark.parametrize(("width_nm", "time_s"), [(16, 1), (16, 3), (24, 2), (32, 3), (24, 0.1), (32, 0.2)])
def test_a_slit_fills_by_washburns_law(width_nm, time_s):
    slit = np.zeros((128, 2, 40), np.float32)
    slit[:, :, 16 : 16 + width_nm // 4] = 1
    recipe = Fill(pressure_mpa=0, film_nm=1000, time_s=time_s, steps=4000)
    risen_nm = filling.fill(slit, recipe).height_nm.sum() * filling.GRID_NM / width_nm
    pull = recipe.surface_tension_mn_m * 1e-3 * np.cos(np.radians(recipe.contact_angle_deg))
    washburn_m = np.sqrt(pull * width_nm * 1e-9 * time_s / (3 * recipe.viscosity_pa_s))
    assert risen_nm == pytest.approx(washburn_m * 1e9, rel=0.1)


def test_resist_is_conserved_until_curing_shrinks_it():
    solution = solved(box(-60, 0, 130, 300), box(70, 20, 20, 150))
    imprint, fill = solution.imprint, solution.process.fill
    assert (imprint.height_nm + imprint.residual_nm).mean() == pytest.approx(
        fill.film_nm + fill.residual_nm, rel=1e-5
    )
    assert solution.cured.height_nm.sum() / imprint.height_nm.sum() == pytest.approx(0.96, abs=0.003)


def test_coating_thins_with_speed_and_has_an_edge_bead():
    assert thickness_deviation(0, Coating(speed_rpm=12000)) == pytest.approx(-0.5)
    assert abs(thickness_deviation(100, Coating())) < 0.02 < 0.3 < thickness_deviation(149, Coating())


@pytest.mark.parametrize(
    ("strokes", "failure"),
    [
        ([box(0, y, 300, 60) for y in (-120, 0, 120)], None),
        ([box(0, y, 180, 18) for y in range(-108, 109, 36)], None),
        ([box(0, 0, 120, 60), box(0, 30, 4, 12, erases=True)], None),
        ([box(-52, 0, 100, 60), box(52, 0, 100, 60)], "bridge"),
        ([box(-70, 0, 100, 60), box(70, 0, 100, 60), box(0, 0, 60, 4)], "pinch"),
        ([box(0, 0, 8, 8)], "pinch"),
        ([box(0, 0, 300, 300)], "void"),
    ],
    ids=["60 nm lines", "18 nm lines", "a nick", "a gap", "a neck", "a speck", "a pad"],
)
def test_what_fails(strokes, failure):
    assert worst(solved(*strokes)) == {name: float(name == failure) for name in CLASSES}


def test_one_drawing_has_another_risk_at_another_density():
    pair = box(0, -35, 100, 60), box(0, 35, 100, 60)
    assert worst(solved(*pair, density=0))["bridge"] < 0.2 < 0.8 < worst(solved(*pair, density=0.6))["bridge"]
