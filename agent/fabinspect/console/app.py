"""The web application."""

from starlette.applications import Starlette

from fabinspect.console import probes
from fabinspect.service.agent import Agent


def create(agent: Agent) -> Starlette:
    return Starlette(routes=probes.routes(agent))
