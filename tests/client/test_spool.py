"""The spool on its own; tests/system/test_spooling.py takes it through a broker."""

import subprocess
import sys

import numpy as np
import pytest

from fabinspect.client import Spool, SpoolFullError
from fabinspect.client.upload import data_of
from fabinspect.errors import InputError
from fabinspect.inspectors.film.reading import Spectrum
from tests.toy.reading import Toy


def drain(spool):
    while parcel := spool.oldest(0):
        yield parcel.details, [data_of(reading) for reading in parcel.readings()]
        spool.remove(parcel)


def test_order_numbers_and_details_outlast_a_restart(tmp_path):
    with Spool(tmp_path) as spool:
        spool.put(Toy(value=0))
        assert len(list(drain(spool))) == 1
        named = spool.put([Toy(value=1), Toy(value=2)], id="scan", lot="0012")
    with Spool(tmp_path) as spool:
        made = spool.put(Toy(value=3))
        (scan, parts), (single, _) = drain(spool)

    assert (scan["id"], scan["lot"], scan["sequence"]) == (named, "0012", 2)
    assert parts == [{"value": 1}, {"value": 2}]
    assert (single["id"], single["sequence"]) == (made, 3)
    assert scan["measured_at"] < single["measured_at"]
    assert not list((tmp_path / "waiting").iterdir())


def test_arrays_come_back_exactly(tmp_path):
    reflectance = np.random.default_rng(0).random(50)
    with Spool(tmp_path) as spool:
        spool.put(Spectrum(wavelength_nm=np.arange(400, 450), reflectance=reflectance))
        [(_, [data])] = drain(spool)

    assert np.array_equal(Spectrum(**data).reflectance, reflectance)


def test_a_full_spool_refuses_the_new_and_keeps_the_old(tmp_path):
    with Spool(tmp_path, max_gb=0.001) as spool:
        spool.put(Toy(ballast=bytes(600_000)), id="old")
        with pytest.raises(SpoolFullError, match=r"no room .* 0\.001 GB"):
            spool.put(Toy(ballast=bytes(100_000)) for _ in range(10**9))

        assert len(list((tmp_path / "waiting").iterdir())) == len(spool) == 1
        assert [details["id"] for details, _ in drain(spool)] == ["old"]
        spool.put(Toy(ballast=bytes(600_000)))
        assert spool.oldest(0).details["sequence"] == 2


@pytest.mark.parametrize(
    ("readings", "details", "cause"),
    [
        (Toy(), {}, "steers"),
        ([], {}, "at least one"),
        (Toy(value=1), {"lot": "x" * 300}, "lot"),
        (Toy(value=1), {"sequence": 7}, "numbers its measurements"),
    ],
)
def test_what_cannot_be_sent_is_refused_at_once(tmp_path, readings, details, cause):
    with Spool(tmp_path) as spool:
        with pytest.raises(InputError, match=cause):
            spool.put(readings, **details)
        assert not spool.oldest(0)


def test_one_program_holds_a_spool(tmp_path):
    with Spool(tmp_path), pytest.raises(InputError, match="another program holds"):
        Spool(tmp_path)


def test_a_crash_in_mid_scan_leaves_only_what_was_whole(tmp_path):
    program = f"""
import os
from fabinspect.client import Spool
from fabinspect.client.parcel import Recorded
spool = Spool({str(tmp_path)!r})
spool.put(Recorded(value=1), id="whole")
spool.put(Recorded(value=n) if n < 5 else os._exit(9) for n in range(9))
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 9

    with Spool(tmp_path) as spool:
        assert [details["id"] for details, _ in drain(spool)] == ["whole"]
    assert not list((tmp_path / "waiting").iterdir())


def test_a_scan_cut_on_disk_does_not_pass_for_a_shorter_one(tmp_path):
    with Spool(tmp_path) as spool:
        spool.put([Toy(value=1), Toy(value=2)])
        [file] = spool.oldest(0).folder.iterdir()
        file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])

        with pytest.raises(InputError, match="cut short"):
            list(drain(spool))


def test_the_client_imports_nothing_heavy():
    program = "import sys, fabinspect.client; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout.split()

    assert "fabinspect.client" in loaded
    assert not {"onnxruntime", "numba", "scipy", "matplotlib", "starlette"} & set(loaded)
