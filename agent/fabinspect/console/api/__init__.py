"""The JSON API under /api: a module a subject."""

from starlette.routing import Route

from fabinspect.console.api import alarms, charts, exports, holds, labels, lots, models, results, tools
from fabinspect.service.agent import Agent


def routes(agent: Agent) -> list[Route]:
    subjects = (tools, alarms, holds, results, lots, charts, exports, models, labels)
    return [route for subject in subjects for route in subject.routes(agent)]
