"""An outcome's pictures and attachments, as the content of files."""

import io
from typing import NamedTuple

from fabinspect.inspection import Outcome
from fabinspect.inspectors import Kind

DPI = 120


class Prints(NamedTuple):
    pictures: list[tuple[str, bytes]]  # PNG, each with its title
    attachments: list[tuple[str, bytes]]  # each with its suffix


def develop(kind: Kind, outcome: Outcome) -> Prints:
    if not (outcome.findings or outcome.evidence):
        return Prints([], [])
    pictures = []
    for title, figure in kind.pictures.draw(outcome).items():
        figure.savefig(png := io.BytesIO(), format="png", dpi=DPI)
        pictures.append((title, png.getvalue()))
    attachments = kind.attachments(outcome).items()
    return Prints(pictures, [(suffix.lstrip("."), content) for suffix, content in attachments])
