"""What a bundle records of where it came from."""

import hashlib
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from fabinspect.bundle.manifest import Provenance
from fabinspect_training.labels import Sample


def provenance(seed: int, labels: Sequence[Path], samples: Sequence[Sample]) -> Provenance:
    return Provenance(
        fabinspect=version("fabinspect"),
        seed=seed,
        data_sha256=hashlib.sha256(b"".join(map(Path.read_bytes, labels))).hexdigest() if labels else None,
        sample_sha256=sorted({file_sha256(sample.file) for sample in samples}),
    )


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
