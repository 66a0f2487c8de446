"""Alarms, what people do with them, and the audit trail."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from fabinspect.console.exchange import Key, PageSize, body, existing, query, reply
from fabinspect.errors import InputError
from fabinspect.quality.alarms import Alarm
from fabinspect.quality.audit import Justified, Signature
from fabinspect.service.agent import Agent
from fabinspect.service.supervision import alarming
from fabinspect.store import alarms, audit, holds
from fabinspect.store.database import Database
from fabinspect.strict import MAX_QUOTED, Strict

MAX_SHELF_HOURS = 720
MAX_OCCURRENCES = 100
SHORTEST_ID = 6  # characters; with fewer, a slip of the hand might name another alarm

Ids = Annotated[list[str], Field(min_length=1, max_length=1000)]


class Wanted(Strict):
    state: alarms.Selection = "open"
    tool: str | None = None
    lot: str | None = None
    limit: PageSize = 100
    skip: Key = 0


class Trail(Strict):
    subject: str | None = None
    before: Key | None = None
    limit: PageSize = 100


class Noting(Signature):
    alarm_ids: Ids


class Clearing(Justified):
    alarm_ids: Ids


class Shelving(Clearing):
    hours: float = Field(gt=0, le=MAX_SHELF_HOURS)


def routes(agent: Agent) -> list[Route]:
    def listed(request: Request) -> Response:
        count, found = alarms.find(agent.journal.reader, **dict(query(request, Wanted)))
        return reply({"count": count, "alarms": found})

    def one(request: Request) -> Response:
        db = agent.journal.reader
        alarm = _existing(db, request.path_params["alarm_id"])
        return reply(
            {
                "alarm": alarm,
                "occurrences": alarms.occurrences(db, alarm.alarm_id, MAX_OCCURRENCES),
                "holds": holds.standing(db, lot=alarm.lot) if alarm.lot else [],
                "audit": audit.find(db, alarm.alarm_id),
            }
        )

    def trail(request: Request) -> Response:
        return reply({"entries": audit.find(agent.journal.reader, **dict(query(request, Trail)))})

    async def act(by: Noting | Clearing, move: Callable[[Alarm, datetime], Alarm]) -> Response:
        def move_all(db: Database) -> list[Alarm]:
            now = datetime.now(UTC)
            chosen = {alarm.alarm_id: alarm for alarm in (_existing(db, each) for each in by.alarm_ids)}
            return [alarming.change(db, alarm, move(alarm, now), by) for alarm in chosen.values()]

        return reply({"alarms": await agent.journal.write(move_all)})

    async def acknowledge(request: Request) -> Response:
        by = await body(request, Noting)
        return await act(by, lambda alarm, now: alarm.acknowledged(by, now))

    async def shelve(request: Request) -> Response:
        by = await body(request, Shelving)
        return await act(by, lambda alarm, now: alarm.shelved(by, now, now + timedelta(hours=by.hours)))

    async def unshelve(request: Request) -> Response:
        by = await body(request, Noting)
        return await act(by, lambda alarm, now: alarm.unshelved(by, now))

    async def clear(request: Request) -> Response:
        by = await body(request, Clearing)
        return await act(by, lambda alarm, now: alarm.cleared(by, now))

    return [
        Route("/alarms", listed),
        *(
            Route(f"/alarms/{action.__name__}", action, methods=["POST"])
            for action in (acknowledge, shelve, unshelve, clear)
        ),
        Route("/alarms/{alarm_id}", one),
        Route("/audit", trail),
    ]


def _existing(db: Database, alarm_id: str) -> Alarm:
    """By its id, or by enough of the start of it."""
    found = alarms.starting(db, alarm_id.lower()) if len(alarm_id) >= SHORTEST_ID else []
    if len(found) > 1:
        raise InputError(f"several alarms' ids start with {alarm_id}: give all of it, as `--json` prints it")
    return existing(next(iter(found), None), f"alarm {alarm_id[:MAX_QUOTED]!r}")
