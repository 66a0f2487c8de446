import numpy as np
import pytest
import torch

from fabinspect.bundle import Bundle, locate
from fabinspect.inspectors.layout.networks.inputs import IMAGE_FIELDS
from fabinspect.inspectors.layout.twin.process import Process, Sem
from fabinspect.strict import read_toml
from fabinspect_training.export import from_torch
from fabinspect_training.layout.evaluation import accuracy
from fabinspect_training.layout.library.tiles import PARTS, paper_variants, solved_tiles
from fabinspect_training.layout.networks import image_training
from fabinspect_training.layout.networks.slim_net import SlimNet
from fabinspect_training.layout.paper import patterns
from fabinspect_training.layout.paper.network import PaperNet
from fabinspect_training.layout.recipe import LayoutRecipe, Library


def test_the_papers_library_is_split_by_pattern():
    recipe = LayoutRecipe(kind="layout")
    parts = [list(paper_variants(recipe, part)) for part in PARTS]
    assert sum(map(len, parts)) == 250
    assert sum(len({name for name, _ in part}) for part in parts) == len(patterns.PATTERNS) == 50


def test_the_pinball_loss_is_least_at_the_quantile():
    values = torch.linspace(0, 1, 1001)
    assert min(
        values[::50], key=lambda guess: image_training.pinball(0.95, values, guess).mean()
    ) == pytest.approx(0.95)


@pytest.mark.parametrize(
    ("make", "shapes"),
    [(lambda: PaperNet(4), [(6, 64, 64)]), (lambda: SlimNet(Sem()), [(1, 64, 64), (IMAGE_FIELDS, 16, 16)])],
    ids=["paper", "slim"],
)
def test_served_grad_cam_is_what_autograd_gives(make, shapes):
    torch.manual_seed(1)
    net, fields = make(), [torch.randn(1, *shape) for shape in shapes]
    features = net.features(fields)
    (gradient,) = torch.autograd.grad(net.render(features, fields)[0].mean(), features)
    cam = (gradient.mean((2, 3), keepdim=True) * features).sum(1).relu().detach().numpy()
    graph = from_torch(
        net, dict(zip(net.inputs, (f.numpy() for f in fields), strict=True)), image_training.OUTPUTS
    )
    assert cam.max() > 0
    assert graph.network()(*graph.example)[3][0] == pytest.approx(cam / cam.max(), abs=0.01)


def test_a_bridge_and_a_pinch_cancel_in_dcd_but_not_in_edge_error():
    line = np.zeros((100, 100), bool)
    line[40:60] = True
    assert accuracy.contour_errors(line, np.roll(line, 2, axis=0)) == pytest.approx((0, 2), abs=0.01)


def test_the_shipped_model_follows_the_twin_on_new_patterns():
    bundle = Bundle(locate("nil-risk"))
    recipe = read_toml(LayoutRecipe, bundle.folder / "recipe.toml")
    fresh = Library(paper_patterns=0, marginal_patterns=240, held_out_image_tiles=24)
    tiles = solved_tiles(recipe.model_copy(update={"seed": 77, "library": fresh}), "test")
    predicted, seen = accuracy.risks(bundle.network(), tiles, recipe.process)
    precisions = accuracy.average_precisions(predicted[:, :, -1], seen[:, :, -1], recipe.hotspot_probability)
    assert len(precisions) == 3
    assert min(precisions.values()) >= 0.85
    fidelity = accuracy.fidelity(bundle.network("image"), tiles, recipe.process)
    assert fidelity.normalised_dcd <= 0.006
    assert fidelity.edge_error_nm <= 0.1
    assert 0.88 <= fidelity.coverage <= 0.93
    assert recipe.process == Process()
    assert "not calibrated to a real imprint line" in bundle.files["README.md"].decode()
