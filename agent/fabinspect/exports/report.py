"""An HTML page of results with their pictures."""

from dataclasses import dataclass
from pathlib import Path

import jinja2

from fabinspect.exports.summary import summarise
from fabinspect.inspection import Outcome
from fabinspect.inspectors import kind_named
from fabinspect.protocol.replies import Result

TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("fabinspect.exports", "."), autoescape=True)


@dataclass(frozen=True)
class Section:
    result: Result
    summary: str
    pictures: dict[str, str]  # file names by title
    attachments: list[str]


class Report:
    """Files are named by their place in the list, since inputs from different folders may share a name."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.sections: list[Section] = []

    def add(self, result: Result, outcome: Outcome) -> None:
        kind = kind_named(result.kind)
        stem = f"{len(self.sections) + 1:03}"
        section = Section(result, summarise(result), {}, [])
        if outcome.findings or outcome.evidence:
            for number, (title, figure) in enumerate(kind.pictures.draw(outcome).items(), 1):
                section.pictures[title] = f"{stem}-{number}.png"
                figure.savefig(self.folder / section.pictures[title])
            for suffix, content in kind.attachments(outcome).items():
                section.attachments.append(f"{stem}.{suffix.lstrip('.')}")
                (self.folder / section.attachments[-1]).write_bytes(content)
        self.sections.append(section)

    def write(self) -> Path:
        page = self.folder / "index.html"
        page.write_text(TEMPLATES.get_template("report.html").render(sections=self.sections), "utf-8")
        return page
