import json
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

from fabinspect.errors import InputError
from fabinspect.inspectors.frames.files import save
from fabinspect.inspectors.frames.reading import Frame
from fabinspect.inspectors.frames.settings import Settings
from fabinspect.inspectors.frames.simulator.dies import random_pair
from fabinspect.inspectors.frames.simulator.wafer import Bridge, Pattern
from fabinspect.offline import Model
from fabinspect_training.building import build_bundle
from fabinspect_training.frames.commands import app
from tests.inspectors.frames.scans import OPTICS, inspect, near, simulate

SCAN = """kind = "frames"
mode = "scan"
{top}
[optics]
wavelength_nm = 405
numerical_aperture = 0.9
pixel_nm = 31.3
defocus_nm = 150
{optics}
[scan]
step_px = 28
{scan}
"""
PAIRS = 'kind = "frames"\nmode = "die-to-die"\n'
QUICK = "\n[effort]\nclean_samples = 4\ncluttered_scans = 24\n"


def scan_recipe(top="", optics="", scan=""):
    return SCAN.format(top=top, optics=optics, scan=scan)


def build(folder, recipe, labels=None, name="model"):
    (folder / "recipe.toml").write_text(recipe + QUICK)
    return build_bundle(folder / "recipe.toml", folder / name, labels)


def labelled(folder, samples):
    """A labels file for (frames, bridges) pairs."""
    rows = ["file,reference,defects"]
    for number, (frames, bridges) in enumerate(samples):
        columns = save(frames, folder / f"s{number}")
        lines = [f"{each.x_px},{each.y_px},{each.shape}_bridge,{each.width_nm}" for each in bridges]
        (folder / f"s{number}.csv").write_text("\n".join(["x_px,y_px,class,width_nm", *lines]))
        rows.append(f"{columns['file']},{columns.get('reference', '')},{f's{number}.csv' if bridges else ''}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder / "labels.csv"


def test_the_example_recipe_builds_with_data_and_says_how_it_extrapolated(tmp_path, data):
    scans = data / "frames/generated_scan"
    bundle = build(tmp_path, (data / "frames/recipes/bridge_scan.toml").read_text(), scans / "labels.csv")
    card = bundle.files["README.md"].decode()
    assert "Too few samples for this rate" in card
    assert "takes 299 clean samples, and the data has 1" in card
    verdicts = [Model(bundle.folder).inspect(scans / name).verdict for name in ("defects.tif", "clean.tif")]
    assert verdicts == ["fail", "pass"]


def test_a_build_is_repeatable(tmp_path):
    first, second = (build(tmp_path, scan_recipe(), name=name) for name in "ab")
    assert first.manifest.settings == second.manifest.settings
    assert first.files["namer.onnx"] == second.files["namer.onnx"]


def test_labelled_bridges_correct_a_wrong_contrast_whichever_way_their_scan_ran(tmp_path):
    faint = Pattern(contrast=-0.25, roughness_nm=1.2)
    places = [(250, 40), (330, 150), (450, 60), (480, 140)]
    known = [Bridge(x_px, y_px, "parallel", 50) for x_px, y_px in places]
    frames = [Frame(image=np.rot90(frame.image)) for frame in simulate(known, pattern=faint, frames=12)]
    labels = labelled(
        tmp_path, [(frames, [Bridge(y_px, 511 - x_px, "parallel", 50) for x_px, y_px in places])]
    )
    fresh = simulate(known, pattern=faint, frames=12, seed=1)
    before, after = (
        np.mean([near(inspect(fresh, model), *place)[0].get("width_nm", 50) for place in places])
        for model in ("bridge-scan", build(tmp_path, scan_recipe(), labels).folder)
    )
    assert before < 38
    assert after == pytest.approx(50, abs=6)


def test_an_interferometric_model_reads_holograms_and_refuses_plain_frames(tmp_path):
    model = build(tmp_path, scan_recipe(optics='mode = "interferometric"')).folder
    fringed = OPTICS.model_copy(update={"mode": "interferometric"})
    assert inspect(simulate(optics=fringed), model).verdict == "pass"
    outcome = inspect(simulate([Bridge(330, 90, "parallel", 44)], optics=fringed), model)
    assert outcome.verdict == "fail"
    assert near(outcome, 330, 90, 3)
    assert "no fringes" in inspect(simulate(), model).reason


def test_a_smooth_wafer_passes_only_where_the_recipe_trusts_the_stage(tmp_path):
    frames = simulate(pattern=Pattern(roughness_nm=0))
    model = build(tmp_path, scan_recipe(scan="needs_texture = false")).folder
    assert [inspect(frames, each).verdict for each in ("bridge-scan", model)] == ["review", "pass"]
    assert inspect([frame.image for frame in frames], model).verdict == "review"


def test_other_optics_build_and_say_when_shapes_look_alike(tmp_path):
    optics = OPTICS.model_copy(update={"wavelength_nm": 266, "pixel_nm": 50, "defocus_nm": 0})
    recipe = scan_recipe().replace("405", "266").replace("31.3", "50").replace("150", "0")
    bundle = build(tmp_path, recipe)
    assert "look alike" in bundle.files["README.md"].decode()
    outcome = inspect(
        simulate([Bridge(200, 40, "parallel", 35)], optics=optics, height_px=96, width_px=256), bundle.folder
    )
    assert outcome.verdict == "fail"
    assert near(outcome, 200, 40, 2)


def test_a_threshold_from_four_good_pairs_is_above_all_four(tmp_path):
    pairs = [random_pair(np.random.default_rng(seed), 200)[0] for seed in range(4)]
    smudged = pairs[0].image.copy()
    smudged[100:104, 100:104] = 255
    pairs[0] = Frame(image=smudged, reference=pairs[0].reference)
    bundle = build(tmp_path, PAIRS, labelled(tmp_path, [([pair], []) for pair in pairs]))
    assert [inspect([pair], bundle.folder).verdict for pair in pairs] == ["pass"] * 4
    assert "Too few samples for this rate" in bundle.files["README.md"].decode()
    assert inspect(pairs[:1], "die-to-die").verdict == "fail"


def test_a_larger_area_takes_a_higher_score_to_fail(tmp_path):
    settings = build(tmp_path, PAIRS).settings(Settings)
    listed, small, large = (
        settings.tail.listed(settings.limits),
        *(settings.tail.certain(settings.limits, area) for area in (0.1, 100)),
    )
    assert listed < small < large


def test_real_circuit_boards_are_found_by_builds_without_them(data):
    frames = data / "frames"
    arguments = [frames / "recipes/die_to_die.toml", "--data", frames / "pcb_pairs/labels.csv", "--folds", 2]
    result = CliRunner().invoke(app, ["cross-validate", *map(str, arguments), "--jobs", "1"])
    figures = json.loads(result.stdout)
    assert figures["capture"][0] >= 0.93 * figures["capture"][1] == 0.93 * 52
    assert figures["false_defects"] <= 14  # a Poisson count with a mean of one an image


@pytest.mark.parametrize(
    ("recipe", "words"),
    [
        ('kind = "frames"\nmode = "scan"\n', r"needs the tables \[optics\] and \[scan\]"),
        (scan_recipe().replace("31.3", "6450"), "on the wafer, not on the sensor"),
        (scan_recipe().replace("= 28", "= 3"), "step_px: it must be at least 14.4"),
        (scan_recipe(optics="defocus = 1"), "did you mean defocus_nm"),
        (scan_recipe(scan="[paper]\ntrials = 2"), 'needs method = "paper"'),
        (scan_recipe(scan="[pattern]\ncontrast = 0"), "contrast"),
        (PAIRS + "[scan]\nstep_px = 28", 'scan: not used when mode is "die-to-die"'),
    ],
)
def test_a_wrong_recipe_is_refused_by_its_key(tmp_path, recipe, words):
    with pytest.raises(InputError, match=words):
        build(tmp_path, recipe)


def test_wrong_labels_are_refused_by_their_row(tmp_path):
    frames = simulate(frames=4)
    labels = labelled(tmp_path, [(frames, [Bridge(9000, 50, "parallel", 30)])])
    with pytest.raises(InputError, match=r"labels.csv, row 2: .* outside the scan"):
        build(tmp_path, scan_recipe(), labels)
    with pytest.raises(InputError, match=r"labels.csv, row 2: reference is empty"):
        build(tmp_path, PAIRS, labels)
    (tmp_path / "s0.csv").write_text("x_px,y_px,class\n50,50,\n90,50,paralel_bridge")
    with pytest.raises(InputError, match=r"s0.csv, row 3: class must be one of parallel_bridge"):
        build(tmp_path, scan_recipe(), labels)
    labels = labelled(tmp_path, [([Frame(image=frames[0].image, reference=frames[1].image)], [])])
    shutil.copy(tmp_path / "s0.tif", tmp_path / "s0.reference.tif")
    with pytest.raises(InputError, match=r"none of the samples.*equals its reference"):
        build(tmp_path, PAIRS, labels)


@pytest.mark.parametrize(
    ("recipe", "table", "words"),
    [
        (scan_recipe(), "file,defects\ncut.tif,", "cut.tif cannot be read"),
        (scan_recipe(), "file,defects\npair.tif,", "a scan needs at least 3 frames"),
        (scan_recipe(), "file,defects\ngap.tif,", "a frame is missing"),
        (scan_recipe(), "file,defects\nscan.tif,far.csv", "outside the scan"),
        (scan_recipe(top='method = "paper"'), "file,defects\nscan.tif,far.csv", "outside the scan"),
        (PAIRS, "file,defects,reference\npair.tif,far.csv,pair.reference.tif", "which is 512 x 192"),
        (PAIRS, "file,defects\npair.tif,", "the labels need a column reference"),
        (PAIRS, "file,defects,reference\npair.tif,,none.tif", "there is no file"),
    ],
)
def test_a_wrong_sample_is_named_once_and_before_any_simulation(tmp_path, capsys, recipe, table, words):
    frames = simulate(frames=6)
    save(frames, tmp_path / "scan")
    save(frames[:2] + frames[3:], tmp_path / "gap")
    save([Frame(image=frames[0].image, reference=frames[1].image)], tmp_path / "pair")
    (tmp_path / "cut.tif").write_bytes((tmp_path / "scan.tif").read_bytes()[:300_000])
    (tmp_path / "far.csv").write_text("x_px,y_px\n90,50\n9000,50")
    (tmp_path / "labels.csv").write_text(table)
    with pytest.raises(InputError, match=words) as refusal:
        build(tmp_path, recipe, tmp_path / "labels.csv")
    assert str(refusal.value).count("labels.csv, row 2: ") == 1
    assert "Simulating" not in capsys.readouterr().err
