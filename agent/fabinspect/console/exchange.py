"""Reading a request into a checked model, and answering in JSON."""

from collections.abc import Mapping
from typing import Annotated, TypeVar

import pydantic_core
from pydantic import Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from fabinspect.errors import InputError
from fabinspect.strict import Model, validate

Key = Annotated[int, Field(ge=0, lt=2**63)]
PageSize = Annotated[int, Field(ge=1, le=1000)]
Found = TypeVar("Found")


def reply(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(pydantic_core.to_json(value, inf_nan_mode="null"), status, headers, "application/json")


def query(request: Request, model: type[Model]) -> Model:
    """The parameters of the path and of the query string."""
    return validate(model, {**request.query_params, **request.path_params})


async def body(request: Request, model: type[Model]) -> Model:
    # A page of another site cannot send this type without asking first, and is never told yes.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise HTTPException(415, "send the body with Content-Type: application/json")
    try:
        fields = pydantic_core.from_json(await request.body())
    except ValueError as error:
        raise InputError(f"the body is not JSON: {error}") from None
    return validate(model, fields)


def download(content: bytes, name: str) -> Response:
    """`name` is ours, never a user's text."""
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, headers=headers, media_type="application/octet-stream")


async def refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return reply({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, InputError):
        return reply({"error": str(error)}, 400)
    return reply({"error": f"the journal cannot be used just now: {error}"}, 503)


def existing(found: Found | None, missing: str) -> Found:
    if found is None:
        raise HTTPException(404, f"there is no {missing}")
    return found
