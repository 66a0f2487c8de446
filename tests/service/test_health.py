import pytest

from fabinspect.protocol.replies import ModelId
from fabinspect.quality.audit import Signature
from fabinspect.quality.health import Health, HealthLimits, Vitals, diagnose
from fabinspect.service.rollout.checkup import take_vitals
from fabinspect.store import lineups
from fabinspect.store.symptoms import Casebook
from tests.labelling.desk import Desk, spectrum

LIMITS = HealthLimits(window_wafers=5, window_labels=3)


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path, "oxide-on-si")


def symptoms(desk):
    vitals = take_vitals(Casebook(desk.db, "t", desk.model.bundle.sha256), LIMITS)
    return set(diagnose(vitals, LIMITS, 0.1, "nm", Health()).symptoms)


def measure(desk, wafers, noise=0.001, sites=1):
    for wafer in wafers:
        for site in range(sites):
            desk.measure(f"{wafer}-{site}", spectrum(desk.model, 100, noise=noise, seed=site), wafer=wafer)


def test_one_odd_wafer_is_no_symptom_however_many_sites_it_has_but_a_run_of_them_is(desk):
    measure(desk, "abcde", sites=3)
    measure(desk, "f", noise=0.06, sites=49)
    assert symptoms(desk) == set()
    measure(desk, "gh", noise=0.005)
    assert symptoms(desk) == {"misfit"}
    measure(desk, "i", noise=0.06)
    assert symptoms(desk) == {"misfit", "review_share"}
    measure(desk, "jklmn")
    assert symptoms(desk) == set()


def test_nothing_is_judged_before_the_window_is_full(desk):
    measure(desk, "abcd", noise=0.06)
    assert symptoms(desk) == set()


def test_late_labels_show_an_error_that_the_residuals_do_not(desk):
    measure(desk, "abcdef")
    desk.label("id,layer_1_nm\na-0,100.3\nb-0,99.7\nc-0,100.3\n")
    assert symptoms(desk) == set()
    desk.label("id,layer_1_nm,decision\nd-0,101,pass\ne-0,101,pass\nf-0,101,fail\n")
    assert symptoms(desk) == {"label_error", "overturned_share"}


def test_a_symptom_ends_only_well_under_its_limit():
    health, seen = Health(), []
    for share in [0.24, 0.26, 0.24, 0.19]:
        health = diagnose(Vitals(review_share=share), LIMITS, 0, "", health)
        seen.append(bool(health.symptoms))
    assert seen == [False, True, True, False]


def test_a_misfit_that_the_first_wafers_often_had_is_no_symptom(desk):
    measure(desk, "abc")
    measure(desk, "de", noise=0.005)
    measure(desk, "fghij", noise=0.004)
    assert symptoms(desk) == set()
    measure(desk, "klm", noise=0.008)
    assert symptoms(desk) == {"misfit"}


def test_a_model_that_comes_back_is_still_judged_against_its_first_wafers(desk):
    measure(desk, "abcde")
    measure(desk, "fgh", noise=0.005)
    promoted = lineups.standing(desk.db, "t").promoted(ModelId(name="other", sha256="0"))
    for action, lineup in [("promote", promoted), ("rollback", promoted.rolled_back())]:
        lineups.record(desk.db, "t", action, lineup, Signature(who="test"))
    assert symptoms(desk) == set()
    measure(desk, "ijklm", noise=0.005)
    assert symptoms(desk) == {"misfit"}
