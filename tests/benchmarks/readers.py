"""Reading instruments' exports, beside pyElli's readers."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import elli
import numpy as np

from fabinspect.inspectors.film.files import read_spectrum
from tests.benchmarks.measure import Row, seconds

EXPORTS = {
    "WVASE": ("film\nVASEmethod[]\nnm", "%f\t70.0\t%f\t%f\t0.01\t0.02", elli.read_woollam_psi_delta),
    "SpectraRay": ("; WAVELENGTH 70.0 70.0", "%f %f %f ", elli.read_spectraray_psi_delta),
}


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "export.dat")
        for vendor, (header, row_format, peer) in EXPORTS.items():
            for count in (1_000, 10_000):
                columns = np.linspace(250, 1700, count), rng.uniform(0, 90, count), rng.uniform(0, 360, count)
                np.savetxt(path, np.column_stack(columns), row_format, header=header, comments="")
                ours_s, peer_s = (
                    seconds(partial(read, path), budget_s=0.5) for read in (read_spectrum, peer)
                )
                yield Row(f"Read a {vendor} export of {count:,} rows", ours_s, "pyElli", peer_s)
