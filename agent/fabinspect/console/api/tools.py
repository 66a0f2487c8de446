"""The line at a glance."""

from collections import Counter
from functools import lru_cache
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from fabinspect.console.exchange import reply
from fabinspect.quality.alarms import State
from fabinspect.service.agent import Agent
from fabinspect.service.lane import Lane
from fabinspect.store import alarms, holds, search

RECENT = 30


def routes(agent: Agent) -> list[Route]:
    @lru_cache(maxsize=2 * RECENT * len(agent.config.tools))
    def brief(key: int) -> dict[str, Any]:
        return search.briefs(agent.journal.reader, search.Filter(), 1, before=key + 1)[0]

    def status(request: Request) -> Response:
        db = agent.journal.reader
        states: Counter[State] = Counter()
        for (_, _, state), count in alarms.census(db).items():
            states[state] += count
        return reply(
            {
                "obstacles": agent.obstacles(),
                "alarms": states,
                "held_lots": len(holds.lots(db)),
                "has_token": agent.config.http.token is not None,
            }
        )

    def tools(request: Request) -> Response:
        db = agent.journal.reader
        unseen: Counter[str] = Counter()
        for (tool, _, state), count in alarms.census(db).items():
            unseen[tool] += count * (state is State.RAISED)
        described = [
            {
                "tool": name,
                "kind": lane.model.bundle.manifest.kind,
                "model": lane.model.bundle.manifest.name,
                "state": _state(lane),
                "unacknowledged": unseen[name],
                "recent": [brief(row["key"]) for row in search.verdicts(db, name, RECENT)],
            }
            for name, lane in agent.lanes.items()
        ]
        return reply({"tools": described})

    return [Route("/status", status), Route("/tools", tools)]


def _state(lane: Lane) -> str:
    if lane.link.up_since is None:
        return "unreachable"
    if lane.vigil.is_silent:
        return "offline"
    if lane.scorer.scans:
        return "measuring"
    return "waiting" if lane.vigil.heard_at is None else "online"
