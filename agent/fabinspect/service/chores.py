"""Work by the clock. What it fails on is stored, so ending the agent would only begin a loop of crashes."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from fabinspect.store.journal import DISK_ERRORS

log = logging.getLogger(__name__)


@dataclass
class Chore:
    name: str
    _logged: str | None = None

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """One turn. A failure is logged once, and the work stays due."""
        try:
            yield
        except Exception as error:
            if self._logged != repr(error):
                log.error("cannot %s: %s", self.name, error, exc_info=not isinstance(error, DISK_ERRORS))
            self._logged = repr(error)
        else:
            self._logged = None
