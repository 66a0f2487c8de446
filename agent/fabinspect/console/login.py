"""Checking the token, and the signed cookie that stands for it in a browser."""

import hmac
import time
from collections import deque

from starlette.exceptions import HTTPException

SESSION_S = 30 * 86_400
MAX_FAILURES = 10  # from one address, within the window
WINDOW_S = 60
MAX_REMEMBERED = 10_000


class Login:
    def __init__(self, token: str) -> None:
        self._token = token.encode()
        self._failures: deque[tuple[float, str]] = deque(maxlen=MAX_REMEMBERED)

    def is_token(self, offered: bytes, address: str) -> bool:
        """An address that keeps guessing is told nothing, even of a right guess."""
        now = time.monotonic()
        while self._failures and self._failures[0][0] < now - WINDOW_S:
            self._failures.popleft()
        if sum(origin == address for _, origin in self._failures) >= MAX_FAILURES:
            problem = f"too many wrong tokens from {address}: wait {WINDOW_S} s"
            raise HTTPException(429, problem, {"Retry-After": str(WINDOW_S)})
        if hmac.compare_digest(offered, self._token):
            return True
        self._failures.append((now, address))
        return False

    def new_session(self) -> str:
        """It outlasts a restart, so that a wall display does, and ends when the token changes."""
        return self._signed(str(int(time.time()) + SESSION_S))

    def is_session(self, cookie: str) -> bool:
        expiry = cookie.partition(".")[0]
        return (
            hmac.compare_digest(cookie.encode(), self._signed(expiry).encode()) and int(expiry) > time.time()
        )

    def _signed(self, expiry: str) -> str:
        return f"{expiry}.{hmac.new(self._token, f'session {expiry}'.encode(), 'sha256').hexdigest()}"
