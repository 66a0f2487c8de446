"""What is said about a file that is sent: its id, its time, and what its name gives."""

import contextlib
import hashlib
import json
import logging
from datetime import UTC, datetime
from pathlib import Path
from typing import Unpack

from fabinspect.client.upload import stamp
from fabinspect.client.watch.names import Pattern, id_of
from fabinspect.client.watch.taken import Taken
from fabinspect.errors import InputError
from fabinspect.protocol.envelope import Details

log = logging.getLogger(__name__)


class Describer:
    def __init__(self, root: str, pattern: Pattern | None, given: Details) -> None:
        self._root, self._pattern, self._given = root, pattern, _checked(given)

    def details(self, path: str, file: Taken) -> Details:
        # The id follows from the file, so the agent knows a repeat even if the spool is lost.
        mark = hashlib.sha256(json.dumps([path, file.version, file.digest.hex()]).encode()).hexdigest()
        details = self._given | Details(id=id_of(Path(path).relative_to(self._root), mark))
        with contextlib.suppress(InputError, ValueError, OverflowError, OSError):  # a clock gone wild
            modified = datetime.fromtimestamp(file.version.modified_ns / 1e9, UTC)
            details = _checked(details, measured_at=modified)
        try:
            return _checked(details, **self._pattern.details(Path(path))) if self._pattern else details
        except InputError as error:
            log.warning("%r is sent with no lot or wafer: %s", path, error)
            return details


def _checked(details: Details, **more: Unpack[Details]) -> Details:
    stamp(details | more)
    return details | more
