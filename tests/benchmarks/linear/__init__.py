"""A kind whose model is one matrix on psi and delta, so that the service is what is timed."""

import numpy as np

from fabinspect.inspectors import KINDS, Kind

KINDS["linear"] = Kind("tests.benchmarks.linear")
LAYERS = 8


def linear_bundle(out, wavelengths=991):
    from fabinspect.bundle.manifest import Provenance
    from fabinspect.strict import Strict
    from fabinspect_training.draft import Draft, write_bundle
    from fabinspect_training.export import from_text

    weights = np.random.default_rng(0).normal(0, 0.01, (2 * wavelengths, LAYERS)).astype(np.float32)
    graph = from_text(
        f"linear (float[1,{len(weights)}] x) => (float[1,{LAYERS}] y) {{ y = MatMul(x, w) }}",
        {"w": weights},
        [weights.T[:1]],
    )
    provenance = Provenance(fabinspect="0", seed=0, data_sha256=None, sample_sha256=[])
    draft = Draft(Strict(), {"model": graph}, "Random weights, for timing alone.")
    return write_bundle(draft, out, kind="linear", recipe=b"", provenance=provenance).folder
