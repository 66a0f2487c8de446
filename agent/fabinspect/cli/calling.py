"""Calling the HTTP API of the agent that a configuration describes."""

import getpass
import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from fabinspect.errors import InputError

if TYPE_CHECKING:
    from fabinspect.service.config import Http

OWN_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # of an agent that listens on every interface
PATIENCE_S = 30


@dataclass(frozen=True)
class Api:
    http: "Http"

    def get(self, path: str, **query: object) -> Any:
        given = {name: value for name, value in query.items() if value is not None}
        return self._call(f"{path}?{urlencode(given)}", None, PATIENCE_S)

    def post(self, path: str, body: dict[str, Any], timeout_s: float = PATIENCE_S) -> Any:
        return self._call(path, json.dumps(body, default=str).encode(), timeout_s)

    def _call(self, path: str, body: bytes | None, timeout_s: float) -> Any:
        from http.client import HTTPException
        from urllib.error import HTTPError
        from urllib.request import ProxyHandler, Request, build_opener

        host = OWN_ADDRESS.get(self.http.host, self.http.host)
        address = f"http://{f'[{host}]' if ':' in host else host}:{self.http.port}"
        headers: dict[str, Any] = {"Content-Type": "application/json"}
        if self.http.token:
            headers["Authorization"] = f"Bearer {self.http.token.reveal()}".encode()
        opener = build_opener(ProxyHandler({}))  # no proxy may see the token
        try:
            with opener.open(Request(address + path, body, headers), timeout=timeout_s) as answer:
                return json.load(answer)
        except HTTPError as refusal:
            if refusal.headers.get_content_type() == "application/json":
                raise InputError(json.load(refusal).get("error", refusal.reason)) from None
            raise InputError(f"{address} answered {refusal.code} {refusal.reason}") from None
        except (OSError, HTTPException, json.JSONDecodeError) as error:
            cause = getattr(error, "reason", error)
            raise InputError(
                f"no agent answers at {address} ({cause}): is `fabinspect run` running?"
            ) from None


def api_of(config: Path) -> Api:
    from fabinspect.service.config import Config

    return Api(Config.read(config).http)


def signed(who: str | None, why: str) -> dict[str, Any]:
    """What the audit trail keeps of a person's action."""
    try:
        return {"who": who or getpass.getuser(), "why": why}
    except (KeyError, OSError):  # as in a container run under a bare user id
        raise InputError("this user has no name for the audit trail: give one with --who") from None
