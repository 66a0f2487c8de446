import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge
from sklearn.svm import SVR

from fabinspect.bundle.network import Network
from fabinspect.errors import InputError
from fabinspect_training.film.paper import regressors
from fabinspect_training.film.paper.features import Features
from fabinspect_training.film.paper.options import Detector, Injection, PaperOptions
from fabinspect_training.film.paper.selection import cross_validate
from fabinspect_training.film.paper.spectra import Spectra
from fabinspect_training.film.paper.study import run_study
from fabinspect_training.film.paper.train import train_paper

WAVELENGTH_NM = np.linspace(400, 800, 81)
DESIGN_NM = np.array([100.0, 50.0, 30.0])
LITTLE_NOISE = Injection(offset=0.001, shift_nm=0.1)


def simulate(thickness_nm):
    """A toy whose psi and delta have a fringe for each depth."""
    phase = 20 * thickness_nm.cumsum(axis=1)[..., None] / WAVELENGTH_NM
    two_psi, delta = 1 + 0.2 * np.sin(phase).sum(axis=1), 1.5 + 0.3 * np.cos(phase).sum(axis=1)
    ncs = [np.cos(two_psi), np.sin(two_psi) * np.cos(delta), np.sin(two_psi) * np.sin(delta)]
    return np.stack(ncs, axis=1)[:, None]


def stacks(count, seed=0, spread_nm=1):
    thickness_nm = np.random.default_rng(seed).normal(DESIGN_NM, spread_nm, (count, 3))
    return Spectra(WAVELENGTH_NM, simulate(thickness_nm), thickness_nm, [f"w{i // 4}" for i in range(count)])


def run(model, signal):
    network = Network(model.graph.model.SerializeToString(), "cpu")
    return network(signal.reshape(len(signal), -1).astype(np.float32))[0]


def test_the_features_are_tan_psi_and_cos_delta_even_where_light_is_depolarised():
    psi_30_delta_60 = 0.9 * np.array([0.5, 3**0.5 / 4, 0.75])
    signal = np.broadcast_to(psi_30_delta_60[:, None], (1, 1, 3, 81))
    features = Features("tan_psi_cos_delta", Injection(), stacks(1)).of(signal)
    assert features[0] == pytest.approx([3**-0.5] * 81 + [0.5] * 81, abs=1e-3)


@pytest.mark.parametrize(("injection", "reach"), [(Injection(offset=0.04), 0.04), (Injection(shift_nm=6), 6)])
def test_each_copy_is_moved_as_a_whole_within_the_stated_reach(injection, reach):
    ramp = Spectra(WAVELENGTH_NM, WAVELENGTH_NM.reshape(1, 1, 1, -1), DESIGN_NM[None], ["w"])
    features = Features("signal", injection, ramp)
    copies, thickness_nm = features.with_noise(ramp, 500, np.random.default_rng(0))
    moves = copies - features.of(ramp.signal)
    assert np.ptp(moves, axis=1).max() < 1e-9
    assert (moves.min(), moves.max()) == pytest.approx((-reach, reach), rel=0.03)
    assert thickness_nm.tolist() == [DESIGN_NM.tolist()] * 500


@pytest.mark.parametrize("rows", [10, 60])
def test_ridge_and_svr_agree_with_scikit_learn(rows):
    rng = np.random.default_rng(0)
    x, y, new = rng.normal(size=(rows, 20)), rng.normal(30, 1, (rows, 2)), rng.normal(size=(5, 20))
    x -= x.mean(axis=0)
    [ridge], [svr] = regressors.ridge(x, y, [3]), regressors.support_vectors(x, y, [2])
    machines = [SVR(C=2, gamma=1 / 20, epsilon=regressors.SVR_MARGIN_NM).fit(x, layer) for layer in y.T]
    inputs = torch.tensor(new, dtype=torch.float32)
    assert ridge(inputs).numpy() == pytest.approx(Ridge(3).fit(x, y).predict(new), abs=1e-4)
    assert pytest.approx(np.array([m.predict(new) for m in machines]), abs=2e-3) == svr(inputs).numpy().T


@pytest.mark.parametrize("name", ["ridge", "svr", "nn2", "nn3", "nn4"])
def test_each_exported_model_has_learned_the_thicknesses(name):
    options = PaperOptions(models=(name,), injections=(LITTLE_NOISE,), copies=2, epochs=80, folds=2)
    model, unseen = train_paper(options, stacks(60), simulate, seed=0), stacks(40, seed=1)
    error_nm = run(model, unseen.signal) - unseen.thickness_nm
    assert np.sqrt(np.mean(error_nm**2)) < 0.5  # the mean would be off by 1
    assert model.outlier_nm is None


def test_the_same_seed_gives_the_same_graph():
    options = PaperOptions(models=("nn2",), copies=2, epochs=2, folds=2)
    first, second = (train_paper(options, stacks(8), simulate, seed=3).graph.model for _ in range(2))
    assert first.SerializeToString() == second.SerializeToString()


def test_cross_validation_prefers_the_choices_that_keep_the_signal():
    options = PaperOptions(injections=(Injection(shift_nm=80), LITTLE_NOISE), penalties=(1e6, 0.1), copies=5)
    best, *others = cross_validate(options, stacks(40), seed=0)
    assert (best.options.injections, best.options.penalties, len(others)) == ((LITTLE_NOISE,), (0.1,), 3)


def test_a_split_keeps_a_wafer_together_and_the_papers_does_not():
    spectra = stacks(148)

    def shared_wafers(train, test):
        assert sorted([*train, *test]) == list(range(148))
        return set(spectra.take(train).groups) & set(spectra.take(test).groups)

    assert not any(shared_wafers(*split) for split in [spectra.split(0), *spectra.folds(5, 0)])
    train, test = spectra.ungrouped().split(0)
    assert (len(train), len(test)) == (125, 23)
    assert shared_wafers(train, test)


def test_the_detector_finds_a_thin_layer_that_no_reference_had():
    detector = Detector(injection=LITTLE_NOISE, copies=5, simulations=200)
    references = stacks(12, spread_nm=0.2)
    model = train_paper(PaperOptions(task="outliers", outliers=detector), references, simulate, seed=0)
    predicted_nm = run(model, simulate(DESIGN_NM - np.array([[0, 0, 0], [0, 5, 0]])))
    assert (abs(predicted_nm - model.mean_nm) > model.outlier_nm).tolist() == [
        [False] * 3,
        [False, True, False],
    ]


def test_the_study_shows_the_error_falling_as_references_are_added():
    study = run_study(PaperOptions(injections=(LITTLE_NOISE,), copies=2), stacks(48), repeats=4, seed=0)
    curve = study.details["learning_curve"]
    assert curve["test_rmse_nm"][-1] < curve["test_rmse_nm"][0] / 2
    assert study.layer_rmse_nm.shape == (4, 3)
    assert study.summary["total_r_squared"] > 0.9


def test_too_few_references_and_too_wide_a_shift_are_refused():
    with pytest.raises(InputError, match="at least 5 references"):
        train_paper(PaperOptions(), stacks(4), simulate, seed=0)
    with pytest.raises(InputError, match="shift_nm of 300 leaves none"):
        train_paper(PaperOptions(injections=(Injection(shift_nm=300),)), stacks(8), simulate, seed=0)
