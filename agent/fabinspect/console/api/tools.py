"""The line at a glance."""

from collections import Counter
from datetime import UTC, datetime
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from fabinspect.console.exchange import reply
from fabinspect.quality.alarms import State
from fabinspect.service.agent import Agent
from fabinspect.service.lane import Lane
from fabinspect.store import alarms, holds, search
from fabinspect.store.database import Database

RECENT = 30


def routes(agent: Agent) -> list[Route]:
    def status(request: Request) -> Response:
        db = agent.journal.reader
        states: Counter[State] = Counter()
        for (_, _, state), count in alarms.census(db).items():
            states[state] += count
        return reply(
            {
                "now": datetime.now(UTC),
                "obstacles": agent.obstacles(),
                "alarms": states,
                "held_lots": holds.held_lots(db),
                "has_token": agent.config.http.token is not None,
            }
        )

    def tools(request: Request) -> Response:
        db = agent.journal.reader
        unseen: Counter[str] = Counter()
        for (tool, _, state), count in alarms.census(db).items():
            unseen[tool] += count * (state is State.RAISED)
        return reply({"tools": [_tool(db, lane, unseen[lane.tool]) for lane in agent.lanes.values()]})

    return [Route("/status", status), Route("/tools", tools)]


def _tool(db: Database, lane: Lane, unacknowledged: int) -> dict[str, Any]:
    manifest = lane.model.bundle.manifest
    return {
        "tool": lane.tool,
        "kind": manifest.kind,
        "model": manifest.name,
        "state": _state(lane),
        "unacknowledged": unacknowledged,
        "latest": next(iter(search.briefs(db, search.Filter(lane.tool), 1)), None),
        "recent": search.verdicts(db, lane.tool, RECENT),
    }


def _state(lane: Lane) -> str:
    if lane.link.up_since is None:
        return "unreachable"
    if lane.vigil.is_silent:
        return "offline"
    if lane.scorer.scans:
        return "measuring"
    return "waiting" if lane.vigil.heard_at is None else "online"
