import random
from contextlib import suppress

import numpy as np
import pytest

from fabinspect.errors import InputError
from fabinspect.inspectors.film.files import read_spectrum, save

WOOLLAM = "oxide\r\nVASEmethod[EllipsometerType=4, Isotropic]\r\nOriginal[oxide.dat]\r\n"

# Each is psi 30 and delta 60 at 400 nm, then psi 45 and delta 120 at 500 nm, at 70 degrees.
EXPORTS = {
    "WVASE": WOOLLAM + "nm\r\n400\t70\t30\t60\t0.01\t0.02\r\n500\t70\t45\t120\t0.01\t0.02\r\n",
    "WVASE in eV": WOOLLAM + "eV\n3.09960496 70 30 60\n2.47968397 70 45 120\n",
    "WVASE in wavenumbers": WOOLLAM + "1/cm\n25000 70 30 60\n20000 70 45 120\n",
    "WVASE as tan and cos": "nm  TRIG\n400 70  .57735027  .5\n500 70  1  -.5",
    "WVASE through a spreadsheet": "oxide;;;\nnm;;;\n400,0;70,0;30,0;60,0\n500,0;70,0;45,0;120,0\n",
    "CompleteEASE": WOOLLAM + "Angstroms\nE\t4000\t70\t30\t60\t0.1\t0.1\nuR\t4000\t70\tinf\t1\n"
    "mm12\t4000\t70\t-0.5\t-0.5\t0.1\t0.1\nE\t5000\t70\t45\t120\t0.1\t0.1\ndPolE\t5000\t70\t0.1\t0.2\n",
    "SpectraRay": "; WAVELENGTH 70.00000 70.00000\n400.0 30.0 60.0 \n500.0 45.0 120.0 \n",
    "SpectraRay with decimal commas": "; WAVELENGTH 70,00 70,00\n400,000 30,000 60,000\n500,0 45,0 120,0\n",
    "EP4 for WVASE": ".\\sample\nnm\t\tPsi\tDelta\n400\t70\t30\t60\n500\t70\t45\t120\n",
    "EP4 with zones": "#Lambda\tAOI\tDelta\tPsi\tZone\tTime\tROI_x\n#nm\tdeg\tdeg\tdeg\t-\ts\tµm\n"
    "400\t70\t61\t31\t1\t2\t3\n400\t70\t60\t30\t0\t2\t3\n450\t70\tNaN\tNaN\t0\t2\t3\n"
    "500\t70\t120\t45\t0\t2\t3\n400\t70\t0.2\t0.2\t5\t2\t3\n",
    "table": "wavelength_nm,angle_deg,psi_deg,delta_deg\n400,70,30,60\n500,70,45,120\n",
    "table in symbols": "Δ (°);Ψ (°);AOI;λ (Å)\n60;30;70;4000\n120;45;70;5000\n",
    "table with a row of units": "Energy,Angle,Psi,Delta\neV,deg,rad,rad\n"
    "3.09960496,70,0.52359878,1.04719755\n2.47968397,70,0.78539816,2.0943951\n",
    "table with the angle in its names": "Wavelength (µm)\tPsi (70.00°)\tDelta (70.00°)\n"
    "0.4\t30\t60\n0.5\t45\t120",
    "table of tan and cos": "nm,aoi,tan(Psi),cos(Delta)\n400,70,0.57735027,0.5\n500,70,1,-0.5\n",
    "table in German": "Wellenlänge [nm];AOI [°];Psi [°];Delta [°]\n400;70;30;60\n500;70;45;120\n",
    "table with a footer": "nm,aoi,psi,delta\n400,70,30,60\n500,70,45,120\n>>>>>End Spectral Data<<<<<\n",
    "table from numpy": "# wavelength_nm angle_deg N C S\n400 70 .5 .4330127 .75\n500 70 0 -.5 .8660254\n",
}


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        path = tmp_path / "spectrum.dat"
        path.write_bytes(text.encode(encoding))
        return read_spectrum(path)

    return read


@pytest.mark.parametrize("form", EXPORTS)
def test_every_export_gives_the_same_spectrum(read, form):
    spectrum = read(EXPORTS[form])
    assert spectrum.wavelength_nm == pytest.approx([400, 500])
    assert spectrum.angle_deg.tolist() == [70, 70]
    expected = np.array([[0.5, 0], [3**0.5 / 4, -0.5], [0.75, 3**0.5 / 2]])
    assert spectrum.ncs() == pytest.approx(expected, abs=1e-7)
    assert spectrum.delta_folded == ("cos" in form)


@pytest.mark.parametrize("form", EXPORTS)
def test_a_saved_spectrum_reads_back_exactly(read, tmp_path, form):
    spectrum = read(EXPORTS[form])
    again = read_spectrum(tmp_path / save([spectrum], tmp_path / "m.1")["file"])
    assert all(np.array_equal(value, getattr(again, name)) for name, value in spectrum)


@pytest.mark.parametrize(
    "text",
    [
        "400,0.25\r\n500,0.5\r\n",
        "# from the spectrometer\n400,0\t0,25\n500,0\t0,5\n",
        "Wavelength (nm),R (%)\n400,25\n500,50\n",
        "nm, %R\n400,25\n500,50\n",
        "nm\nuR 400 0 0.25 0.01\nuR 500 0 0.5 0.01\n",
    ],
)
def test_reflectance_is_a_fraction(read, text):
    assert read(text).signal().tolist() == [[0.25, 0.5]]


@pytest.mark.parametrize(
    ("title", "angle_deg"),
    [("Angle of incidence: 70", 70), ("AOI,66.5,", 66.5), ("# angle = 55,5°", 55.5), ("Theta: 45", None)],
)
def test_an_angle_may_stand_above_the_table(read, title, angle_deg):
    assert read(f"Wafer 7\n{title}\nnm,psi,delta\n400,30,60\n").angle_deg == angle_deg


def test_five_rows_with_a_negative_first_delta_and_depolarisation_after_them_are_five(read):
    rows = [f"{400 + i}.0\t65.0\t30.0\t{i - 1.5}\t0.01\t0.02\r\n" for i in range(5)]
    depolarisation = [f"dpolE\t{400 + i}.0\t65.0\t1.4\t1\r\n" for i in range(5)]
    spectrum = read(WOOLLAM + "nm\r\n" + "".join(rows + depolarisation))
    assert spectrum.wavelength_nm.tolist() == [400, 401, 402, 403, 404]
    assert spectrum.delta_deg[0] == -1.5


def test_each_of_spectrarays_angles_keeps_its_own_columns(read):
    spectrum = read("; WAVELENGTH 50.2 50.2 60.2 60.2\n400 1 2 3 4\n500 5 6 7 8\n")
    rows = np.column_stack([spectrum.wavelength_nm, spectrum.angle_deg, spectrum.psi_deg, spectrum.delta_deg])
    assert rows.tolist() == [[400, 50.2, 1, 2], [500, 50.2, 5, 6], [400, 60.2, 3, 4], [500, 60.2, 7, 8]]


def test_windows_writes_angstroms_and_degrees_in_its_own_code_page(read):
    spectrum = read("Wavelength (Å);Psi (°);Delta (°)\n4000;30;60\n", "cp1252")
    assert (spectrum.wavelength_nm.tolist(), spectrum.angle_deg) == ([400], None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("wavelength_nm,psi_deg\n400,30", "not a spectrum.*its columns are wavelength_nm, psi_deg"),
        ("wavelength_nm,transmittance\n400,0.3", "not a spectrum"),
        ("# wavelength_nm transmittance\n400 0.3", "not a spectrum"),
        ("wavelength_nm,reflectance\n", "no rows of data"),
        ("400,30,60\n500,45,120", "3 columns of numbers and no header"),
        ("wavelength_nm,reflectance\n400,0.3\n\n500,31", "row 4: reflectance is 31.*percentage"),
        ("wavelength,reflectance\n0.4,0.3", "row 2: wavelength_nm is 0.4.*another unit"),
        ("eV,reflectance\n0,0.3", "row 2: ev cannot be 0"),
        ("nm,tan_psi,cos_delta\n400,1,60", "row 2: cos_delta cannot be 60"),
        ("nm,psi,delta\n400,0,0\n500,0,0", "spectrum.dat: .*all zeros"),
        ("nm,psi,delta\n400,30,60\n500,45,120\n400,31,61\n500,46,121", "each wavelength 2 times"),
        ("nm,psi 60,delta 60,psi 70\n400,30,60,30", "every angle needs the same columns"),
        ("nm\n400 70 30 60 0.1 0.1\nNaN 70 30 60 0.1 0.1", "row 3: wavelength_nm is 'NaN'"),
        ("nm\n400 70 30 60 0.1 0.1\n500 70 45 12", "row 3 is shorter.*cut off"),
        ("nm;psi;delta\n400,5;30,5;60,5\n1.234;30,5;60,5", "row 3: nm is '1.234', which may be"),
        ("nm\nE 400 70 30 60\nuR 400 70 1 1\n\nE 500 70 99 60", "row 5: psi_deg is 99"),
        ("nm\npT 400 0 0.9 0.1", "no rows of psi and delta.*only pt"),
        ("VASEmethod[TransmissionMeas=1]\nnm\nE 400 0 45 0", "transmission"),
        ("; WAVELENGTH 70 70 70 70\n400 1 0 0 1", "Mueller"),
    ],
)
def test_an_unusable_file_is_refused_with_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("name", "rows", "angles", "first"),
    [
        ("measured/rc2_2nm_sio2_on_si.dat", 3264, 3, [193, 50, 40.014217, 142.127655]),
        ("measured/ots_sio2_1mm_02262007.dat", 2704, 4, [245.73252, 60.000107, 36.672482, 160.31508]),
        ("measured/ots_sio2_1mm_02262007_table.csv", 2704, 4, [245.73252, 60.000107, 36.672482, 160.31508]),
        ("measured/bare_si_12222006.dat", 4732, 7, [245.73252, 50.000221, 39.937538, 146.25648]),
        ("measured/TiO2_400cycles.txt", 1227, 1, [319.84071, 70.06, 1.7594, 20.58196]),
        ("measured/testData1_11nm_PNIPAM_on_Si_EP4.dat", 4, 4, [658, 55, 27.7, 170.2]),
        (
            "vendor_simulated/WVASE_example_10nmSiO2_325nmAl2O3_MultiWavelength.txt",
            41,
            1,
            [400, 65, 42.887, 130.74],
        ),
    ],
)
def test_real_exports_are_read_whole(data, name, rows, angles, first):
    spectrum = read_spectrum(data / "film" / name)
    assert (len(spectrum.wavelength_nm), len(set(spectrum.angle_deg))) == (rows, angles)
    columns = (spectrum.wavelength_nm, spectrum.angle_deg, spectrum.psi_deg, spectrum.delta_deg)
    assert [column[0] for column in columns] == first


def test_a_real_spectrometers_two_columns_are_read_whole(data):
    spectrum = read_spectrum(data / "film/measured/soap_T3963.xy")
    assert (len(spectrum.reflectance), spectrum.reflectance[0]) == (1253, 0.202703)


def test_a_damaged_file_gives_a_finite_spectrum_or_a_refusal(read):
    rng = random.Random(0)
    pieces = [*',;\t \n\r"#.-eE0\0é', "", "nan", "1e999", "9" * 400, "nm\n", "; WAVELENGTH ", "sep=", "psi 1"]
    survivors = 0
    for text in [*EXPORTS.values()] * 100:
        for _ in range(rng.randint(1, 4)):
            start = rng.randrange(len(text) + 1)
            text = text[:start] + rng.choice(pieces) + text[start + rng.choice([0, 1, 5, 100]) :]
        with suppress(InputError):
            assert np.isfinite(read(text).signal()).all()
            survivors += 1
    assert 0 < survivors < 100 * len(EXPORTS)


@pytest.mark.timeout(60)
@pytest.mark.parametrize("piece", ["a,", "1", "1 ", "1,", '"', "# a\n", " "])
@pytest.mark.parametrize("start", ["", "; WAVELENGTH 1", "nm,r\n"])
def test_a_long_run_of_one_thing_is_refused(read, start, piece):
    with pytest.raises(InputError):
        read(start + piece * 70_000 + "x")
