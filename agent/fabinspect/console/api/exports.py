"""One lot's results as a file to download. Larger exports are for `fabinspect export`."""

import io
from datetime import UTC, datetime

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from fabinspect.console.exchange import download, query
from fabinspect.errors import InputError
from fabinspect.exports import klarf, spreadsheet
from fabinspect.exports.files import selected
from fabinspect.service.agent import Agent
from fabinspect.store.search import Filter
from fabinspect.strict import Strict


class Wanted(Strict):
    lot: str
    tool: str | None = None
    wafer: str | None = None


class OfOneTool(Wanted):
    tool: str


def routes(agent: Agent) -> list[Route]:
    def as_csv(request: Request) -> Response:
        table = io.StringIO()
        spreadsheet.write(selected(agent.journal.reader, Filter(**dict(query(request, Wanted)))), table)
        return download(table.getvalue().encode(), "results.csv")

    def as_klarf(request: Request) -> Response:
        wanted = query(request, OfOneTool)
        results = list(filter(klarf.is_exportable, selected(agent.journal.reader, Filter(**dict(wanted)))))
        if not results:
            raise InputError(klarf.NOTHING_TO_LIST)
        text = klarf.compose(results, agent.config.layout(wanted.tool), datetime.now(UTC))
        return download(text.encode(), "defects.klarf")

    return [Route("/export/csv", as_csv), Route("/export/klarf", as_klarf)]
