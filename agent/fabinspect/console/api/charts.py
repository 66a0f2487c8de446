"""Control charts."""

from datetime import UTC, datetime
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from fabinspect.console.exchange import Key, PageSize, body, query, reply
from fabinspect.quality.audit import Justified
from fabinspect.quality.charts.settings import ChartSettings
from fabinspect.service.agent import Agent
from fabinspect.service.supervision import charting
from fabinspect.service.supervision.charting import Trace
from fabinspect.store import charts
from fabinspect.store.charts import Chart
from fabinspect.store.database import Database
from fabinspect.strict import Strict


class Wanted(Strict):
    tool: str | None = None


class Chosen(Strict):
    key: Key
    lots: PageSize = charting.RECENT_LOTS


def routes(agent: Agent) -> list[Route]:
    def describe(db: Database, chart: Chart, lots: int, *, with_points: bool) -> dict[str, Any]:
        tool = agent.config.tools.get(chart.tool)
        settings = tool.charts if tool else ChartSettings()
        trace = charting.trace(db, chart, settings, lots)
        cp, cpk = trace.capability if chart.baseline else (None, None)
        described = {
            "key": chart.key,
            "tool": chart.tool,
            "model": chart.model,
            "measure": chart.name,
            "status": _status(chart, trace),
            "baseline_lots": settings.baseline_lots,
            "rules": sorted(settings.rules),
            "centre": chart.centre,
            "sigma": chart.sigma,
            "cp": cp,
            "cpk": cpk,
        }
        return described | _points(trace) if with_points else described

    def listed(request: Request) -> Response:
        db = agent.journal.reader
        found = charts.find(db, tool=query(request, Wanted).tool)
        return reply(
            {"charts": [describe(db, chart, charting.RECENT_LOTS, with_points=False) for chart in found]}
        )

    def one(request: Request) -> Response:
        chosen, db = query(request, Chosen), agent.journal.reader
        return reply(describe(db, _existing(db, chosen.key), chosen.lots, with_points=True))

    async def restart(request: Request) -> Response:
        key, by = query(request, Chosen).key, await body(request, Justified)
        await agent.journal.write(lambda db: charting.restart(db, _existing(db, key), by, datetime.now(UTC)))
        return reply(
            await agent.journal.read(lambda db: describe(db, _existing(db, key), 1, with_points=False))
        )

    return [
        Route("/charts", listed),
        Route("/charts/{key}", one),
        Route("/charts/{key}/restart", restart, methods=["POST"]),
    ]


def _existing(db: Database, key: int) -> Chart:
    if found := charts.find(db, key=key):
        return found[0]
    raise HTTPException(404, f"there is no chart with the key {key}")


def _status(chart: Chart, trace: Trace) -> str:
    if chart.baseline is None:
        return "collecting a baseline"
    return "drifting" if trace.latest and trace.latest.signals else "in control"


def _points(trace: Trace) -> dict[str, Any]:
    points = [
        {
            "lot": lot.lot,
            "at": datetime.fromtimestamp(lot.at, UTC),
            "value": lot.point.value,
            "judgement": judgement._asdict() if (judgement := trace.judgements.get(lot.key)) else None,
        }
        for lot in trace.lots
    ]
    last = trace.lots[-1].tally if trace.lots else None
    return {
        "points": points,
        "recipe_limits": (last.low, last.high) if last and not last.is_count else (None, None),
    }
