"""The label of one result, and what to label next."""

import asyncio
from functools import partial
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from fabinspect.console.exchange import Key, PageSize, body, query, reply
from fabinspect.labelling.subjects import Subject, Subjects
from fabinspect.labelling.suggesting import suggest
from fabinspect.quality.audit import Signature
from fabinspect.quality.labels import Label
from fabinspect.service.agent import Agent
from fabinspect.store import labels
from fabinspect.store.database import Database
from fabinspect.strict import Strict


class OfResult(Strict):
    key: Key


class Wanted(Strict):
    tool: str
    count: PageSize = 20


class Labelling(Signature):
    label: Label | None  # it replaces the stored one; none removes that


def routes(agent: Agent) -> list[Route]:
    def subject_of(db: Database, request: Request) -> Subject:
        return Subjects(db, agent.config.state_dir).by_key(query(request, OfResult).key)

    def suggestions(request: Request) -> Response:
        wanted = query(request, Wanted)
        agent.config.tool(wanted.tool)
        return reply(suggest(agent.journal.reader, wanted.tool, wanted.count))

    def show(request: Request) -> Response:
        subject = subject_of(db := agent.journal.reader, request)
        return reply({"label": labels.get(db, subject.key), **_blank(subject)})

    async def attach(request: Request) -> Response:
        given = await body(request, Labelling)
        subject = await agent.journal.read(partial(subject_of, request=request))
        tool = str(subject.result.tool)
        if given.label is None:
            await agent.journal.write(partial(labels.remove, tool=tool, keys=[subject.key], by=given))
            return reply({"label": None})
        entry = await asyncio.to_thread(subject.entry, given.label)
        await agent.journal.write(partial(labels.put, tool=tool, entries=[entry], by=given))
        return reply({"label": entry.label, "error": entry.error})

    return [
        Route("/suggestions/{tool}", suggestions),
        Route("/results/{key}/label", show),
        Route("/results/{key}/label", attach, methods=["POST"]),
    ]


def _blank(subject: Subject) -> dict[str, Any]:
    """What a form for this result asks."""
    marking = subject.form.marking
    return {
        "numbers": [quantity.column for quantity in subject.form.quantities],
        "marks": marking
        and {
            "name": marking.column,
            "columns": marking.columns,
            "found": marking.found(subject.result.findings),
        },
    }
