import numpy as np
import pytest
import tifffile
from scipy.ndimage import uniform_filter

from fabinspect.errors import InputError
from fabinspect.inspection import Outcome
from fabinspect.inspectors.ars import files
from fabinspect.inspectors.ars.reading import ScatterReading
from fabinspect.inspectors.ars.tool.hemisphere import Reach, pixel, pixel_centres, polar
from fabinspect.offline import Model
from fabinspect_training.ars.adaptive.basis import TERMS, basis, pattern_graph
from fabinspect_training.ars.adaptive.coverage import speckle_size_deg, usable_pixels
from fabinspect_training.ars.assess import assess
from fabinspect_training.ars.learning.examples import Example
from fabinspect_training.building import build_bundle
from fabinspect_training.labels import Sample, read_labels
from fabinspect_training.trainers import Case
from tests.inspectors.ars.scans import image, scan, shipped
from tests.training.ars.building import LIMITS, built, labelled

SMALL = "[simulation]\nlevels_percent = [0, 35]\nimages_per_level = 6\n"


def test_the_example_recipe_learns_the_five_levels_from_labelled_images(tmp_path, data):
    training = read_labels(data / "ars/nanograss/train.csv")[:150]
    labels = labelled(tmp_path, [(sample.file, sample.columns["vacancy_percent"]) for sample in training])
    model = Model(build_bundle(data / "ars/recipes/fixed_150.toml", tmp_path / "bundle", labels).folder)

    samples = read_labels(data / "ars/nanograss/test.csv")[:50]
    figures = assess(model.bundle, [Case(sample, model.inspect(sample.file)) for sample in samples]).figures

    assert figures["accuracy"].hits >= 44
    assert figures["mean_points"] == 150
    assert figures["capture_rate"].hits == figures["capture_rate"].trials


def test_the_recipe_sets_levels_angles_sweeps_and_saturation(tmp_path):
    angles = "[scan]\nmax_points = 41\nmin_theta_deg = 12\nmax_theta_deg = 60\nmax_beta_deg = 100\n"
    tool = "[motion]\nreads_while_moving = true\n[detector]\nsaturation = 50\n"
    model, steps = built(tmp_path, LIMITS + SMALL + angles + tool), []

    outcome = scan(image(35), model, on_step=steps.append)

    alpha, beta = np.array(outcome.findings["positions_deg"]).T
    assert (outcome.findings["vacancy_percent"], len(alpha)) == (35, 41)
    assert 30 <= alpha.min() <= alpha.max() <= 78
    assert beta.max() <= 100
    assert steps[-1].command["motion"] == "sweep"
    assert outcome.findings["scan_s"] < 41 * 0.25  # less than the shortest steps would take
    assert "saturated" in scan(image(35) * 200, model).reason


def test_shorter_rods_that_repeat_the_pattern_of_a_good_level_do_not_pass(tmp_path):
    tall, rows = {"pitch_nm": 260, "radius_nm": 55, "height_nm": 700}, []
    for seed, level in enumerate([10, 20] * 20):
        tifffile.imwrite(tmp_path / f"{seed}.tif", image(level, seed, **tall))
        rows.append((f"{seed}.tif", level))
    model = built(tmp_path, LIMITS + "[scan]\nconfidence = 0.9\n", labelled(tmp_path, rows))  # no geometry

    shorter = [scan(image(20, seed, **tall | {"height_nm": 490}), model).verdict for seed in range(8)]
    good = [scan(image(10, seed, **tall), model).verdict for seed in range(100, 104)]

    assert "pass" not in shorter
    assert good.count("pass") >= 3


def test_a_build_is_repeatable_and_says_what_fell_short(tmp_path):
    first, second = (built(tmp_path, LIMITS + SMALL + "[scan]\nmax_points = 9000\n").bundle for _ in range(2))

    assert first.files["model.onnx"] == second.files["model.onnx"]
    assert b"fewer than scan.max_points" in first.files["README.md"]
    assert b"The level 35 % has only 6 scans" in first.files["README.md"]


@pytest.mark.parametrize("images", [0, 4])
def test_it_learns_from_scans_of_a_few_points_in_other_units(tmp_path, images):
    positions_deg, rows = pixel_centres()[40:140:8, 10:86:4].reshape(-1, 2), []
    for seed, level in enumerate([0, 40] * 10):
        counts = np.rint(image(level, seed) * 3000).astype(np.uint16)
        points = ScatterReading(positions_deg=positions_deg, intensity=counts[pixel(positions_deg)])
        rows.append(
            (f"{seed}.tif" if seed < images else files.save([points], tmp_path / str(seed))["file"], level)
        )
        tifffile.imwrite(tmp_path / f"{seed}.tif", counts)
    model = built(tmp_path, LIMITS + "[scan]\nconfidence = 0.9\n", labelled(tmp_path, rows))

    good, bad = (scan(image(level, seed=50) * 3000, model) for level in (0, 40))

    assert (good.verdict, bad.verdict) == ("pass", "fail")
    assert all(20 < beta < 160 for _, beta in good.findings["positions_deg"])  # only where scans have been


def test_diffraction_orders_and_shadows_are_left_out_and_an_aperture_widens_the_speckle():
    def survey(alter):
        examples = [Example.of_image(40, alter(image(40, seed)), "") for seed in range(1, 21, 2)]
        usable = usable_pixels(examples, Reach())
        return usable, speckle_size_deg(examples, usable)

    glint_and_shadow = np.ones((180, 180))
    glint_and_shadow[90, 30], glint_and_shadow[:20, 100:120] = 1000, 0

    usable, speckle_deg = survey(lambda pixels: pixels * glint_and_shadow)

    assert not usable[90, 30]
    assert not usable[:20, 100:120].any()
    assert usable[100:, 5:87].mean() > 0.99
    assert speckle_deg == pytest.approx(
        np.degrees(0.405 / np.sqrt(np.pi) / 10), rel=0.15
    )  # of a Gaussian beam
    assert survey(lambda pixels: uniform_filter(pixels, 5))[1] > 3


def test_the_graph_sums_the_same_terms_as_training():
    rng = np.random.default_rng(0)
    means, factors, positions_deg = (
        rng.normal(size=(2, TERMS)),
        rng.normal(size=(2, TERMS, 3)),
        rng.uniform(5, 175, (9, 2)),
    )
    network = pattern_graph(means, factors, positions_deg).network()

    log_mean, loadings = network(polar(positions_deg).astype(np.float32))

    assert log_mean == pytest.approx(means @ basis(positions_deg).T, abs=1e-3)
    assert loadings == pytest.approx(basis(positions_deg) @ factors, abs=1e-3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "limits: this key is required"),
        ("[limits]\nmax_vacancy_percent = 60", "one within the limit and one over it"),
        (LIMITS + "pass_certainty = 0.9", "pass_certainty"),
        (LIMITS + "[scan]\nmin_theta_deg = 50\nmax_theta_deg = 40", "nowhere to go"),
        (LIMITS + "[scan]\nconfidence = 90", "confidence"),
        (LIMITS + "[paper]\nepochs = 3", 'method = "paper"'),
        (LIMITS + "[simulation.surface]\npitch_nm = 100\nradius_nm = 80", "overlap"),
    ],
)
def test_a_wrong_recipe_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        built(tmp_path, text)


@pytest.mark.parametrize(
    ("pixels", "levels", "cause"),
    [
        (1, [0, 20], "at least 10"),
        (1, range(30), "round it"),
        (1, [0, 200] * 5, "row 3: vacancy_percent must be from 0 to 100"),
        (np.nan, [0, 20] * 5, "row 2.*NaN"),
        (0, [0, 20] * 5, "row 2.*dark"),
    ],
)
def test_wrong_labels_are_refused_with_their_cause(tmp_path, pixels, levels, cause):
    tifffile.imwrite(tmp_path / "a.tif", np.full((180, 180), pixels, np.float32))

    with pytest.raises(InputError, match=cause):
        built(tmp_path, LIMITS, labelled(tmp_path, [("a.tif", level) for level in levels]))


def test_assessment_counts_an_unanswered_scan_as_wrong(tmp_path):
    good, bad = scan(image(0)), scan(image(60))
    pairs = [(0, good), (20, good), (60, bad), (10, Outcome.invalid("dark"))]
    cases = [Case(Sample(tmp_path, {"vacancy_percent": str(level)}, ""), outcome) for level, outcome in pairs]

    assessment = assess(shipped().bundle, cases)

    figures = assessment.figures
    assert (figures["accuracy"], figures["capture_rate"], figures["false_fail_rate"]) == (
        (2, 4),
        (1, 2),
        (0, 2),
    )
    assert figures["confusion"]["20"] == {"0": 1, "10": 0, "20": 0, "40": 0, "60": 0}
    assert (assessment.errors, assessment.is_bad) == ([0, 20, 0, None], [False, True, True, False])
