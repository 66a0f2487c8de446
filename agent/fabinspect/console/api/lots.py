"""Lots and their wafers. Their names go in the query, since any text may be one."""

from collections import Counter
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from fabinspect.console.exchange import PageSize, query, reply
from fabinspect.quality.maps import WaferMap
from fabinspect.quality.tallies import pooled
from fabinspect.service.agent import Agent
from fabinspect.store import alarms, holds, lots, search
from fabinspect.store.database import Database
from fabinspect.store.lots import Visit
from fabinspect.strict import Strict

MAX_ALARMS = 200
MAX_SITES = 10_000
MAX_FLAWS = 100_000


class Searching(Strict):
    search: str = ""
    limit: PageSize = 50


class Lot(Strict):
    lot: str


class Wafer(Lot):
    tool: str
    wafer: str = ""
    model: str | None = None


def routes(agent: Agent) -> list[Route]:
    def listed(request: Request) -> Response:
        asked, db = query(request, Searching), agent.journal.reader
        visits = lots.recent(db, asked.search, asked.limit)
        return reply({"lots": [_visit(db, visit, with_wafers=False) for visit in visits]})

    def lot(request: Request) -> Response:
        name, db = query(request, Lot).lot, agent.journal.reader
        found = {
            "visits": [_visit(db, visit, with_wafers=True) for visit in lots.visits(db, name)],
            "holds": holds.history(db, name),
            "alarms": alarms.find(db, "all", lot=name, limit=MAX_ALARMS)[1],
        }
        if not any(found.values()):
            raise HTTPException(404, f"nothing is known of the lot {name!r}")
        return reply(found)

    def wafer(request: Request) -> Response:
        asked, db = query(request, Wafer), agent.journal.reader
        visits = [
            visit for visit in lots.visits(db, asked.lot, asked.tool) if asked.model in (None, visit.model)
        ]
        if not visits or asked.wafer not in lots.verdicts(db, visits[-1].key):
            raise HTTPException(
                404, f"{asked.tool} has no results for wafer {asked.wafer!r} of the lot {asked.lot!r}"
            )
        drawn = WaferMap(agent.config.layout(asked.tool))
        results = search.matching(db, search.Filter(asked.tool, asked.lot, asked.wafer))
        for key, result in islice(results, MAX_SITES):
            if result.model.name == visits[-1].model and drawn.flaw_count < MAX_FLAWS:
                drawn.add(key, result)
        row = next(
            row for row in _visit(db, visits[-1], with_wafers=True)["wafers"] if row["wafer"] == asked.wafer
        )
        return reply({"model": visits[-1].model, **row, **drawn.describe()})

    return [Route("/lots", listed), Route("/lot", lot), Route("/wafer", wafer)]


def _visit(db: Database, visit: Visit, *, with_wafers: bool) -> dict[str, Any]:
    verdicts, tallies = lots.verdicts(db, visit.key), lots.tallies(db, visit.key)
    described = {
        "lot": visit.lot,
        "tool": visit.tool,
        "model": visit.model,
        "last_at": datetime.fromtimestamp(visit.last_at, UTC),
        "is_held": holds.count(db, lot=visit.lot) > 0,
        "wafer_count": sum(map(bool, verdicts)),
        "verdicts": sum(map(Counter, verdicts.values()), Counter[str]()),
        "measures": {name: pooled(list(wafers.values())).describe() for name, wafers in tallies.items()},
    }
    if with_wafers:
        described["wafers"] = [
            {
                "wafer": wafer,
                "verdicts": verdicts[wafer],
                "measures": {
                    name: wafers[wafer].describe() for name, wafers in tallies.items() if wafer in wafers
                },
            }
            for wafer in sorted(verdicts, key=lambda name: (len(name), name))
        ]
    return described
