"""The JSON API under /api: a module a subject."""

from starlette.routing import Route

from fabinspect.service.agent import Agent


def routes(agent: Agent) -> list[Route]:
    return []
