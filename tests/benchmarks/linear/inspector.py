import numpy as np

from fabinspect.inspection import Measure, Outcome, Step, Verdict


class Regression:
    def __init__(self, bundle):
        self.network = bundle.network()

    def inspect(self):
        return self.score((yield Step()))

    def score(self, spectrum):
        features = np.concatenate([spectrum.psi_deg, spectrum.delta_deg], dtype=np.float32)
        thickness_nm = self.network(features[np.newaxis])[0][0].tolist()
        measures = {"total_nm": Measure(sum(thickness_nm))}
        return Outcome(Verdict.PASS, findings={"thickness_nm": thickness_nm}, measures=measures)


load = Regression
