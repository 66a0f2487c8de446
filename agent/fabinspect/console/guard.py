"""Who may ask: every request passes here first, and every answer gets its headers here."""

from urllib.parse import parse_qs

import jinja2
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fabinspect.console.exchange import refusal
from fabinspect.console.login import SESSION_S, Login
from fabinspect.secrets import is_loopback

MAX_BODY_BYTES = 2**20
OPEN_PATHS = {"/healthz", "/readyz", "/static/base.css", "/static/icon.svg"}  # the last two, to log in
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}
TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("fabinspect.console", "."), autoescape=True)


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._login = Login(token) if token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        request = Request(scope, receive)
        try:
            answer = await self._intercept(request) or self._app
        except HTTPException as error:
            answer = await refusal(request, error)
        await answer(scope, receive, send_with_headers)

    async def _intercept(self, request: Request) -> Response | None:
        path = request.scope["path"]
        if request.method not in ("GET", "HEAD"):
            _refuse_other_sites(request)
            _refuse_large(request)
        if path in OPEN_PATHS:
            return None
        if self._login is None:
            _refuse_other_hosts(request)
            return None
        if request.method == "POST" and path == "/":
            return await _log_in_or_out(request, self._login)
        if self._login.is_session(request.cookies.get(_cookie(request), "")):
            return None
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            if self._login.is_token(offered.strip().encode("latin-1"), _address(request)):
                return None
            raise HTTPException(401, "that is not this agent's token", {"WWW-Authenticate": "Bearer"})
        if path == "/":
            return _login_page(401)
        raise HTTPException(
            401, "send the header Authorization: Bearer TOKEN", {"WWW-Authenticate": "Bearer"}
        )


def _refuse_other_sites(request: Request) -> None:
    """Browsers say where a request comes from, and a page cannot change that. Scripts say nothing."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    is_ours = origin is None or origin.partition("://")[2] == request.headers.get("host")
    if not (site == "same-origin" if site else is_ours):
        raise HTTPException(403, "a page of another site may not change anything here")


def _refuse_other_hosts(request: Request) -> None:
    """A site that points its own name at 127.0.0.1 (DNS rebinding) still sends that name."""
    host = request.headers.get("host", "").lower()
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    if not is_loopback(name):
        raise HTTPException(403, "with no [http] token, the agent answers only as localhost or 127.0.0.1")


def _refuse_large(request: Request) -> None:
    if "transfer-encoding" in request.headers:
        raise HTTPException(411, "send the body with a Content-Length")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise HTTPException(413, f"the body is over the limit of {MAX_BODY_BYTES:,} bytes")


async def _log_in_or_out(request: Request, login: Login) -> Response:
    form = parse_qs((await request.body()).decode(errors="replace"))
    home = RedirectResponse("./", 303)
    if "token" not in form:
        home.delete_cookie(_cookie(request))
        return home
    try:
        if not login.is_token(form["token"][0].strip().encode(), _address(request)):
            return _login_page(401, "that is not this agent's token")
    except HTTPException as error:
        return _login_page(error.status_code, error.detail)
    is_secure = request.scope["scheme"] == "https"
    home.set_cookie(_cookie(request), login.new_session(), SESSION_S, secure=is_secure, httponly=True)
    return home


def _login_page(status: int, problem: str | None = None) -> Response:
    return HTMLResponse(TEMPLATES.get_template("login.html").render(problem=problem), status)


def _cookie(request: Request) -> str:
    """Browsers share cookies between the ports of a host, and each port may be another agent."""
    return f"fabinspect-{request.scope['server'][1]}"


def _address(request: Request) -> str:
    return request.client.host if request.client else ""
