"""A tool's models: what serves, its health, the shadow, and changing them."""

from typing import Annotated, Literal

from pydantic import StringConstraints
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from fabinspect.console.exchange import body, reply
from fabinspect.quality.audit import Signature
from fabinspect.service.agent import Agent
from fabinspect.store import lineups, shadows


class Order(Signature):
    action: Literal["shadow", "unshadow", "promote", "rollback"]
    sha256: Annotated[str, StringConstraints(pattern="^[0-9a-f]{64}$")] | None = None


def routes(agent: Agent) -> list[Route]:
    def tool_of(request: Request) -> str:
        tool: str = request.path_params["tool"]
        if tool not in agent.config.tools:
            raise HTTPException(404, f"this agent has no tool {tool!r:.100}")
        if tool not in agent.lanes:
            raise HTTPException(503, "the models are warming up")
        return tool

    def overview(request: Request) -> Response:
        steward = agent.steward
        return reply(
            [
                {
                    "tool": tool,
                    "lineup": steward.standing[tool].lineup,
                    "health": steward.checkups[tool].health,
                }
                for tool in agent.lanes
            ]
        )

    def status(request: Request) -> Response:
        tool, db = tool_of(request), agent.journal.reader
        latest = agent.steward.standing[tool]
        return reply(
            {
                "lineup": latest.lineup,
                "health": agent.steward.checkups[tool].health,
                "comparison": shadows.compare(db, tool, latest.key) if latest.lineup.shadow else None,
                "history": lineups.history(db, tool),
            }
        )

    async def change(request: Request) -> Response:
        tool, order = tool_of(request), await body(request, Order)
        return reply(await agent.steward.change(tool, order.action, order.sha256, order))

    return [
        Route("/models", overview),
        Route("/models/{tool}", status),
        Route("/models/{tool}", change, methods=["POST"]),
    ]
