"""Secrets come from the environment or a file, so that a configuration can be shared."""

import ipaddress
import os

from pydantic import model_validator

from fabinspect.errors import InputError
from fabinspect.strict import RelativePath, Strict


class Secret(Strict):
    env: str | None = None
    file: RelativePath | None = None

    @model_validator(mode="before")
    @classmethod
    def _is_a_reference(cls, value: object) -> object:
        if not isinstance(value, dict) or len(value) != 1:
            raise ValueError('say where the secret is kept: { env = "NAME" } or { file = "PATH" }')
        return value

    def reveal(self) -> str:
        try:
            secret = self.file.read_text("utf-8-sig").strip() if self.file else os.getenv(self.env or "")
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read the secret in {self.file}: {type(error).__name__}") from None
        if not secret:
            raise InputError(f"{self.file or f'the environment variable {self.env}'} holds no secret")
        return secret


def is_loopback(host: str) -> bool:
    """Whether what is sent there stays on this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
