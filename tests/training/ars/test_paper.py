import json
from itertools import permutations

import numpy as np
import pytest
import torch
from scipy.linalg import sqrtm
from typer.testing import CliRunner

from fabinspect.inspection import drive, replay
from fabinspect.inspectors.ars.reading import ScatterReading
from fabinspect.inspectors.ars.settings import Scan, Settings
from fabinspect.inspectors.ars.tool.hemisphere import Reach, pixel_centres
from fabinspect.inspectors.ars.tool.motion import Motion
from fabinspect_training.ars import comparison
from fabinspect_training.ars.commands import app
from fabinspect_training.ars.paper import similarity, training
from fabinspect_training.ars.paper.network import LatitudeMask
from fabinspect_training.ars.paper.routing import route
from fabinspect_training.ars.recipe import Paper
from tests.inspectors.ars.scans import image, scan
from tests.training.ars.building import LIMITS, built

ALLOWED = torch.tensor(Reach().allows(pixel_centres()), dtype=torch.float32)
TINY = f"""method = "paper"
{LIMITS}
[scan]
max_points = 50
[simulation]
images_per_level = 5
[simulation.surface]
waist_um = 2
[paper]
epochs = 2
classes = 2
"""
TINY_GAN = "[paper.gan]\nsteps = 2\nbatch_size = 2\nwidth = 2\nimages_per_class = 4\npretraining_epochs = 1\n"


def command(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--jobs", "1"], catch_exceptions=False)
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("budget", [8, 50, 3240, int(ALLOWED.sum())])
def test_the_mask_spends_its_budget_exactly_and_evenly_along_each_arc(budget):
    mask = LatitudeMask(ALLOWED, budget)().detach()

    assert set(mask.unique().tolist()) <= {0, 1}
    assert (mask * ALLOWED).sum() == budget
    gaps = mask[:, mask.sum(0).argmax()].nonzero().flatten().diff().tolist()
    assert max(gaps, default=0) - min(gaps, default=0) <= 1


def test_gradients_pass_straight_through_the_mask_and_move_its_points():
    torch.manual_seed(0)
    mask = LatitudeMask(ALLOWED, 100)
    optimizer = torch.optim.Adam(mask.parameters(), 0.03)
    for _ in range(30):
        optimizer.zero_grad()
        (-mask()[:, 20:40].sum()).backward()
        optimizer.step()

    assert mask()[:, 20:40].sum() == 100


def test_training_learns_to_tell_two_levels_apart():
    torch.manual_seed(0)
    pixels = np.stack([image(level, seed) for seed in range(20) for level in (0, 40)])
    images, paper = (
        training.Images(pixels, np.arange(40) % 2),
        Paper(epochs=8, batch_size=9, optimizer="adam"),
    )
    model = training.untrained(images, Scan(max_points=324), paper)

    training.train(model, images.take(np.arange(30)), paper, np.random.default_rng(0))

    assert training.accuracy(model, images.take(np.arange(30, 40))) >= 0.9


def test_pretraining_leaves_only_the_dense_layers_to_fine_tune():
    images = training.Images(np.stack([image(0), image(60)]), np.arange(2))
    model = training.untrained(images, Scan(max_points=50), Paper())

    training.pretrain(model, images, Paper(), epochs=1, rng=np.random.default_rng(0))

    free = {name.split(".")[0] for name, weight in model.named_parameters() if weight.requires_grad}
    assert free == {"hidden", "output"}


def test_the_recipe_builds_the_papers_model_with_its_gan_and_merged_classes(tmp_path):
    model = built(tmp_path, TINY + TINY_GAN)

    findings = scan(image(40), model).findings

    assert (findings["points"], list(findings["probabilities"])) == (50, ["10", "60"])
    assert findings["positions_deg"] == model.bundle.arrays["route_deg"].tolist()
    assert model.bundle.settings(Settings).merged_percent == [(0, 10), (20, 60), (40, 60)]
    assert scan(image(40) * 0, model).verdict == "invalid"
    off_the_mask = ScatterReading(positions_deg=pixel_centres()[:, 70], intensity=image(40)[:, 70])
    assert drive(model.inspector, replay([off_the_mask])).verdict == "review"


def test_the_studies_run_on_simulated_files(tmp_path):
    recipe, labels = tmp_path / "recipe.toml", tmp_path / "images/labels.csv"
    recipe.write_text(f'kind = "ars"\n{TINY}')
    command("simulate", recipe, "--out", labels.parent)

    (folds,) = command("cross-validate", recipe, "--data", labels)
    recipe.write_text(recipe.read_text() + TINY_GAN)
    (gan,) = command("gan", recipe, "--data", labels)

    assert np.sum(folds["confusion"], axis=1).tolist() == [10, 15]
    generated, real = gan["similarity"][-2:]
    assert generated["ms_ssim"] < real["ms_ssim"]  # two steps teach it nothing
    assert len(gan["pretrained"]["validation_by_epoch"]) == 2


def test_the_comparison_scores_both_methods_on_the_same_budget(monkeypatch):
    monkeypatch.setattr(comparison, "BUDGETS", [50])
    monkeypatch.setattr(comparison, "NOISES", {"none": comparison.NOISES["none"]})

    rows = command("compare", "--images-per-level", 5, "--test-images-per-level", 2, "--epochs", 1)

    curves = ("adaptive, stepping", "adaptive, sweeping")
    at_50 = {row["method"]: row for row in rows if row["points"] == 50 and row["method"] not in curves}
    assert list(at_50) == ["adaptive", "paper, latitude", "paper, random"]
    assert at_50["adaptive"]["accuracy"] > at_50["paper, latitude"]["accuracy"]


def test_the_route_is_near_the_best_of_all_orders():
    positions_deg, motion = np.random.default_rng(0).integers(0, 180, (7, 2)) + 0.5, Motion()
    best_s = min(motion.route_s(np.array(order)) for order in permutations(positions_deg))

    routed = route(positions_deg, motion)

    assert sorted(routed.tolist()) == sorted(positions_deg.tolist())
    assert motion.route_s(routed) <= 1.05 * best_s


def test_the_measures_of_likeness_follow_their_definitions():
    rng = np.random.default_rng(0)
    a, b, shifted = rng.normal(size=(300, 4)), rng.normal(size=(300, 4)), rng.normal(1, 2, (300, 4))
    ours, theirs = np.cov(a.T), np.cov(shifted.T)
    frechet = ((a.mean(0) - shifted.mean(0)) ** 2).sum() + np.trace(ours + theirs - 2 * sqrtm(ours @ theirs))

    assert similarity.fid(a, shifted) == pytest.approx(frechet)
    for distance in (similarity.mmd, similarity.kid):
        assert abs(distance(a, b)) < distance(a, shifted) / 30
    assert similarity.ms_ssim(image(0)[None], image(0)[None]) == pytest.approx(1)
    assert similarity.ms_ssim(image(0)[None], image(60)[None]) < 0.6
