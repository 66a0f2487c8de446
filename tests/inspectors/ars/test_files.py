import numpy as np
import pytest
import tifffile

from fabinspect.inspectors.ars import files
from fabinspect.inspectors.ars.reading import ScatterReading
from fabinspect.inspectors.ars.tool.hemisphere import pixel
from tests.inspectors.ars.scans import image, scan, shipped


@pytest.mark.parametrize("options", [{}, {"compression": "lzw", "byteorder": ">"}])
def test_a_tiff_is_scanned_as_the_image_itself(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.TIFF", image(20), **options)

    assert shipped().inspect(tmp_path / "a.TIFF").findings == scan(image(20)).findings


def test_a_saved_scan_scores_the_same_again(tmp_path):
    steered = scan(image(20))
    positions_deg = np.array(steered.findings["positions_deg"])
    points = ScatterReading(positions_deg=positions_deg, intensity=image(20)[pixel(positions_deg)])

    columns = files.save([ScatterReading(), points], tmp_path / "m.1")

    assert columns == {"file": "m.1.csv"}
    assert shipped().inspect(tmp_path / "m.1.csv").findings == steered.findings


@pytest.mark.parametrize("shape", [(180, 90), (2, 180, 180), (180, 180, 3)])
def test_an_image_of_another_shape_is_refused(tmp_path, shape):
    tifffile.imwrite(tmp_path / "a.tif", np.ones(shape, np.uint8))

    outcome = shipped().inspect(tmp_path / "a.tif")

    assert outcome.verdict == "invalid"
    assert "180x180" in outcome.reason


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.tif", "not an image", "cannot be read as a TIFF"),
        ("a.png", "\x89PNG", "TIFF"),
        ("a.csv", "0.1,0.2\n0.3,0.4\n", "image must be a TIFF"),
        ("a.csv", "alpha_deg,beta_deg\n1,2\n", "intensity"),
        ("a.csv", "alpha_deg,beta_deg,intensity\n", "no points"),
        ("a.csv", "alpha_deg,beta_deg,intensity\n10,270,1\n", "off the hemisphere"),
        ("a.csv", "alpha_deg,beta_deg,intensity\n10,20,nan\n", "row 2"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content, encoding="utf-8")

    outcome = shipped().inspect(tmp_path / name)

    assert outcome.verdict == "invalid"
    assert cause in outcome.reason
