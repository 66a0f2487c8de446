import numpy as np
import pytest

from fabinspect.errors import InputError
from fabinspect.inspectors.film.reading import MAX_ROWS, Spectrum
from fabinspect.strict import validate

GOOD = {"wavelength_nm": [400, 401], "angle_deg": 65, "psi_deg": [30, 45], "delta_deg": [-90, 360]}
NO_PSI_DELTA = {"psi_deg": None, "delta_deg": None}


def test_psi_and_delta_become_n_c_and_s():
    assert validate(Spectrum, GOOD).ncs() == pytest.approx(np.array([[0.5, 0], [0, 1], [-(3**0.5) / 2, 0]]))


def test_a_folded_delta_loses_the_sign_of_s():
    assert validate(Spectrum, GOOD | {"delta_folded": True}).ncs()[2, 0] == pytest.approx(3**0.5 / 2)


@pytest.mark.parametrize("angle", [None, 0, 65.5, [60, 70]])
def test_the_angle_is_absent_a_number_or_one_a_row(angle):
    assert np.array_equal(validate(Spectrum, GOOD | {"angle_deg": angle}).angle_deg, angle)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"psi_deg": [30]}, "psi_deg has 1 values and wavelength_nm has 2"),
        ({"angle_deg": [60, 65, 70]}, "angle_deg has 3 values"),
        ({"angle_deg": 90}, "^angle_deg is 90, but the angle of incidence"),
        ({"angle_deg": [60, -5]}, "at index 1, angle_deg is -5"),
        ({"angle_deg": True}, "^angle_deg: it must be a finite number"),
        ({"angle_deg": float("nan")}, "^angle_deg: it must be a finite number"),
        ({"psi_deg": [30, float("nan")]}, "psi_deg: it holds NaN"),
        ({"psi_deg": [120, 30]}, "are psi and delta swapped"),
        ({"wavelength_nm": [0.4, 0.5]}, "another unit"),
        ({"psi_deg": [0, 0], "delta_deg": [0, 0]}, "all zeros"),
        (NO_PSI_DELTA | {"reflectance": [0, 0]}, "all zeros"),
        (NO_PSI_DELTA | {"reflectance": [31, 35]}, "percentage"),
        (NO_PSI_DELTA | {"N": [0, 0], "C": [3, 0], "S": [0, 0]}, "C is 3"),
        ({"delta_deg": None}, "this one has psi_deg$"),
        ({"reflectance": [0.3, 0.3]}, "this one has psi_deg, delta_deg, reflectance"),
        ({"wavelength_nm": []}, "wavelength_nm has 0 values"),
        ({"wavelength_nm": np.full(MAX_ROWS + 1, 400.0)}, "1 to 200,000"),
    ],
)
def test_an_impossible_spectrum_is_refused_with_the_cause(change, message):
    with pytest.raises(InputError, match=message):
        validate(Spectrum, GOOD | change)
