"""Where a broker is, and how to prove who we are."""

import ssl
from functools import cached_property
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from fabinspect.errors import InputError
from fabinspect.secrets import Secret, is_loopback
from fabinspect.strict import RelativePath, Strict

DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}


class Broker(Strict):
    url: str = "mqtt://127.0.0.1:1883"
    username: str | None = None
    password: Secret | None = None
    ca_file: RelativePath | None = None  # the system's authorities, if absent
    cert_file: RelativePath | None = None
    key_file: RelativePath | None = None
    allow_plain_password: bool = False
    max_packet_bytes: int = Field(2_000_000, ge=2**16)  # Mosquitto 2.1's default

    @field_validator("url")
    @classmethod
    def _is_a_broker_url(cls, url: str) -> str:
        if "@" in url:
            raise ValueError("give the login as broker.username and broker.password, not in the URL")
        parts = urlsplit(url)
        if parts.scheme not in DEFAULT_PORTS or not parts.hostname or parts.port == 0:
            raise ValueError(f"it must look like mqtt://HOST:1883 or mqtts://HOST:8883, not {url!r}")
        return url

    @model_validator(mode="after")
    def _protects_its_login(self) -> Self:
        if not self.is_secure and (self.ca_file or self.cert_file):
            raise ValueError("certificates need an mqtts:// URL")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs a cert_file")
        if self.password and not self.username:
            raise ValueError("a password needs a username")
        if self.password and not (self.is_secure or is_loopback(self.host) or self.allow_plain_password):
            raise ValueError(
                "the password would cross the network unencrypted: use an mqtts:// URL, "
                "or set allow_plain_password = true"
            )
        return self

    @property
    def is_secure(self) -> bool:
        return urlsplit(self.url).scheme == "mqtts"

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def port(self) -> int:
        parts = urlsplit(self.url)
        return parts.port or DEFAULT_PORTS[parts.scheme]

    @cached_property
    def tls(self) -> ssl.SSLContext | None:
        if not self.is_secure:
            return None
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:
                context.load_cert_chain(self.cert_file, self.key_file)
        except OSError as error:
            files = ", ".join(str(file) for file in (self.ca_file, self.cert_file, self.key_file) if file)
            raise InputError(f"cannot load the broker's certificates ({files}): {error}") from None
        return context
