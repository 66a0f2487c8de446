"""Control charts."""

from datetime import UTC, datetime
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from fabinspect.console.exchange import Key, PageSize, body, existing, query, reply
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
    def listed(request: Request) -> Response:
        found = charts.find(agent.journal.reader, tool=query(request, Wanted).tool)
        return reply({"charts": list(map(_brief, found))})

    def one(request: Request) -> Response:
        chosen, db = query(request, Chosen), agent.journal.reader
        chart = _existing(db, chosen.key)
        tool = agent.config.tools.get(chart.tool)
        settings = tool.charts if tool else ChartSettings()
        how = {"baseline_lots": settings.baseline_lots, "rules": sorted(settings.rules)}
        return reply(_brief(chart) | how | _points(charting.trace(db, chart, settings, chosen.lots)))

    async def restart(request: Request) -> Response:
        key, by = query(request, Chosen).key, await body(request, Justified)

        def begin_again(db: Database) -> Chart:
            charting.restart(db, _existing(db, key), by, datetime.now(UTC))
            return _existing(db, key)

        return reply(_brief(await agent.journal.write(begin_again)))

    return [
        Route("/charts", listed),
        Route("/charts/{key}", one),
        Route("/charts/{key}/restart", restart, methods=["POST"]),
    ]


def _existing(db: Database, key: int) -> Chart:
    return existing(next(iter(charts.find(db, key=key)), None), f"chart with the key {key}")


def _brief(chart: Chart) -> dict[str, Any]:
    watched = "drifting" if chart.standing.is_drifting else "in control"
    return {
        "key": chart.key,
        "tool": chart.tool,
        "model": chart.model,
        "measure": chart.name,
        "status": watched if chart.baseline else "collecting a baseline",
        "centre": chart.centre,
        "sigma": chart.sigma,
        "cp": chart.standing.cp,
        "cpk": chart.standing.cpk,
    }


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
