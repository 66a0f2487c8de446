"""An HTML page of results with their pictures."""

from dataclasses import dataclass
from pathlib import Path

import jinja2

from fabinspect.exports.prints import develop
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
        stem = f"{len(self.sections) + 1:03}"
        prints = develop(kind_named(result.kind), outcome)
        pictures = {
            title: self._save(f"{stem}-{number}.png", png)
            for number, (title, png) in enumerate(prints.pictures, 1)
        }
        attachments = [self._save(f"{stem}.{suffix}", content) for suffix, content in prints.attachments]
        self.sections.append(Section(result, summarise(result), pictures, attachments))

    def write(self) -> Path:
        page = self.folder / "index.html"
        page.write_text(TEMPLATES.get_template("report.html").render(sections=self.sections), "utf-8")
        return page

    def _save(self, name: str, content: bytes) -> str:
        (self.folder / name).write_bytes(content)
        return name
