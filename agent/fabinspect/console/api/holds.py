"""Holds on lots."""

from datetime import UTC, datetime
from functools import partial

from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from fabinspect.console.exchange import Key, PageSize, body, query, reply
from fabinspect.protocol.envelope import Name
from fabinspect.quality.audit import Justified
from fabinspect.quality.holds import Hold
from fabinspect.service.agent import Agent
from fabinspect.service.supervision import holding
from fabinspect.store import holds
from fabinspect.strict import Strict


class Wanted(Strict):
    tool: str | None = None
    lot: str | None = None
    limit: PageSize = 1000
    skip: Key = 0


class Placing(Justified):
    lot: Name = Field(min_length=1)
    tool: Name


class Releasing(Justified):
    lot: Name
    tool: Name | None = None


def routes(agent: Agent) -> list[Route]:
    def listed(request: Request) -> Response:
        wanted, db = query(request, Wanted), agent.journal.reader
        count = holds.count(db, wanted.tool, wanted.lot)
        return reply({"count": count, "holds": holds.standing(db, **dict(wanted))})

    async def place(request: Request) -> Response:
        by = await body(request, Placing)
        agent.config.tool(by.tool)
        hold = Hold.of(by.tool, by.lot, by.why, datetime.now(UTC), who=by.who)
        return reply({"holds": [await agent.journal.write(partial(holding.place, hold=hold, by=by))]})

    async def release(request: Request) -> Response:
        by = await body(request, Releasing)
        change = partial(holding.release, lot=by.lot, tool=by.tool, by=by, now=datetime.now(UTC))
        return reply({"holds": await agent.journal.write(change)})

    return [
        Route("/holds", listed),
        Route("/holds/place", place, methods=["POST"]),
        Route("/holds/release", release, methods=["POST"]),
    ]
