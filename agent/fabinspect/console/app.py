"""The web application."""

import mimetypes
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from fabinspect.console import api, probes
from fabinspect.console.exchange import refusal
from fabinspect.console.feed import Feed
from fabinspect.console.guard import Guard
from fabinspect.errors import InputError
from fabinspect.service.agent import Agent
from fabinspect.store.journal import DISK_ERRORS

STATIC = Path(__file__).parent / "static"

mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which browsers refuse to run


def create(agent: Agent, feed: Feed) -> ASGIApp:
    async def page(request: Request) -> Response:
        return FileResponse(STATIC / "index.html")

    app = Starlette(
        routes=[
            Route("/", page),
            Route("/api/events", feed.stream),
            Mount("/api", routes=api.routes(agent)),
            Mount("/static", StaticFiles(directory=STATIC)),
            *probes.routes(agent),
        ],
        exception_handlers=dict.fromkeys([HTTPException, InputError, *DISK_ERRORS], refusal),
    )
    token = agent.config.http.token
    return Guard(app, token.reveal() if token else None)
