"""A simulated nitride process, with a TEM that errs by 0.1 nm."""

import numpy as np

from fabinspect.inspectors.film import files
from fabinspect.offline import Model
from fabinspect_training.building import build_bundle
from tests.labelling.desk import spectrum

TEM_NM = 0.1
RECIPE = """
kind = "film"
instrument = { measures = "ellipsometry", angles_deg = [65], wavelength_nm = [300, 900] }
[stack]
substrate = "Si"
layers = [
  { material = "Si3N4", thickness_nm = 60, range_nm = [40, 80], limits_nm = [54, 66] },
  { material = "SiO2", thickness_nm = 10 },
]
"""


class Nitride:
    def __init__(self, folder):
        self.folder, self.recipe = folder, folder / "recipe.toml"
        self.recipe.write_text(RECIPE)
        self.handbook = Model(build_bundle(self.recipe, folder / "handbook").folder)

    def wafers(self, count, seed, drift=0, spread_nm=1.5):
        """Each one's spectrum, and what the TEM says. A seed gives the same wafers at any drift."""
        rng = np.random.default_rng(seed)
        return [
            (spectrum(self.handbook, nm, seed=[seed, number], drift=drift), nm + rng.normal(0, TEM_NM))
            for number, nm in enumerate(rng.normal(60, spread_nm, count))
        ]

    def references(self, name, wafers):
        folder = self.folder / f"{name}-references"
        folder.mkdir()
        rows = [f"{files.save([each], folder / str(i))['file']},{nm}" for i, (each, nm) in enumerate(wafers)]
        (folder / "labels.csv").write_text("\n".join(["file,layer_1_nm", *rows]))
        return folder / "labels.csv"

    def calibrated(self, name, wafers):
        return build_bundle(self.recipe, self.folder / name, self.references(name, wafers)).folder
