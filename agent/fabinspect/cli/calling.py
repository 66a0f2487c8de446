"""Calling the HTTP API of the agent that a configuration describes."""

import getpass
import json
import urllib.request
from http.client import HTTPException
from typing import TYPE_CHECKING, Any
from urllib.error import HTTPError
from urllib.parse import urlencode

from fabinspect.errors import InputError

if TYPE_CHECKING:
    from fabinspect.service.config import Config

OWN_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # of an agent that listens on every interface


def get(config: "Config", path: str, **query: object) -> Any:
    given = {name: value for name, value in query.items() if value is not None}
    return _call(config, f"{path}?{urlencode(given)}", None, 30)


def post(config: "Config", path: str, body: dict[str, Any], timeout_s: float = 30) -> Any:
    return _call(config, path, json.dumps(body, default=str).encode(), timeout_s)


def signed(who: str | None, why: str) -> dict[str, Any]:
    """What the audit trail keeps of a person's action."""
    try:
        return {"who": who or getpass.getuser(), "why": why}
    except (KeyError, OSError):  # as in a container run under a bare user id
        raise InputError("this user has no name for the audit trail: give one with --who") from None


def _call(config: "Config", path: str, body: bytes | None, timeout_s: float) -> Any:
    http = config.http
    host = OWN_ADDRESS.get(http.host, http.host)
    address = f"http://{f'[{host}]' if ':' in host else host}:{http.port}"
    headers: dict[str, Any] = {"Content-Type": "application/json"}
    if http.token:
        headers["Authorization"] = f"Bearer {http.token.reveal()}".encode()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))  # no proxy may see the token
    try:
        with opener.open(urllib.request.Request(address + path, body, headers), timeout=timeout_s) as answer:
            return json.load(answer)
    except HTTPError as refusal:
        if refusal.headers.get_content_type() == "application/json":
            raise InputError(json.load(refusal).get("error", refusal.reason)) from None
        raise InputError(f"{address} answered {refusal.code} {refusal.reason}") from None
    except (OSError, HTTPException, json.JSONDecodeError) as error:
        cause = getattr(error, "reason", error)
        raise InputError(f"no agent answers at {address} ({cause}): is `fabinspect run` running?") from None
