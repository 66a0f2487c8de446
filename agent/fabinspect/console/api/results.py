"""Results, and the evidence for each."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from fabinspect.console.darkroom import Darkroom
from fabinspect.console.exchange import Key, PageSize, download, existing, query, reply
from fabinspect.errors import InputError
from fabinspect.inspection import Outcome, Verdict
from fabinspect.inspectors import Kind, kind_named
from fabinspect.protocol.replies import Result
from fabinspect.service.agent import Agent
from fabinspect.store import alarms, holds, results, search
from fabinspect.store.database import Database
from fabinspect.strict import Strict


class Wanted(Strict):
    tool: str | None = None
    lot: str | None = None
    wafer: str | None = None
    id: str | None = None
    verdict: Verdict | None = None
    before: Key | None = None
    after: Key | None = None
    limit: PageSize = 50


class Chosen(Strict):
    key: Key
    number: Key = 0


def routes(agent: Agent) -> list[Route]:
    def load(key: int) -> tuple[Kind, Outcome]:
        result, kept = _existing(agent.journal.reader, key), results.evidence(agent.journal.reader, key)
        if kept is None:
            raise HTTPException(410, "retention has dropped this measurement's evidence")
        return kind_named(result.kind), result.outcome(kept)

    darkroom = Darkroom(load)

    def listed(request: Request) -> Response:
        asked = query(request, Wanted)
        if (asked.wafer is not None and asked.lot is None) or (asked.id is not None and asked.tool is None):
            raise InputError("a wafer is found by its lot, and an id by its tool: give both")
        wanted = search.Filter(asked.tool, asked.lot, asked.wafer, asked.id, asked.verdict)
        found = search.briefs(
            agent.journal.reader, wanted, asked.limit, before=asked.before, after=asked.after
        )
        return reply({"results": found})

    def one(request: Request) -> Response:
        db = agent.journal.reader
        result = _existing(db, query(request, Chosen).key)
        return reply(
            {
                "result": result,
                "alarms": alarms.of_measurement(db, result.tool or "", result.id),
                "holds": holds.standing(db, lot=result.lot) if result.lot else [],
            }
        )

    async def evidence(request: Request) -> Response:
        made = await darkroom.prints(query(request, Chosen).key)
        return reply({name: [title for title, _ in files] for name, files in made._asdict().items()})

    async def picture(request: Request) -> Response:
        chosen = query(request, Chosen)
        _, content = _numbered((await darkroom.prints(chosen.key)).pictures, chosen.number)
        return Response(content, media_type="image/png")

    async def attachment(request: Request) -> Response:
        chosen = query(request, Chosen)
        suffix, content = _numbered((await darkroom.prints(chosen.key)).attachments, chosen.number)
        return download(content, f"result-{chosen.key}.{suffix}")

    return [
        Route("/results", listed),
        Route("/results/{key}", one),
        Route("/results/{key}/evidence", evidence),
        Route("/results/{key}/pictures/{number}", picture),
        Route("/results/{key}/attachments/{number}", attachment),
    ]


def _existing(db: Database, key: int) -> Result:
    return existing(search.get(db, key), f"result with the key {key}")


def _numbered(files: list[tuple[str, bytes]], number: int) -> tuple[str, bytes]:
    if number >= len(files):
        raise HTTPException(404, f"this result has {len(files)} of these, counted from 0")
    return files[number]
