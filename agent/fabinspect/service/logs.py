"""Logs on standard error, as text or as one JSON object a line."""

import json
import logging
from datetime import UTC, datetime

from fabinspect.service.config import Log


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line)


class TextFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802 - logging's name
        # Messages quote what tools sent, which must not forge a line or steer a terminal.
        text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in record.message)
        return f"{self.formatTime(record)} {record.levelname:<7} {text}"


def configure(log: Log) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter() if log.format == "json" else TextFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("fabinspect").setLevel(log.level.upper())
