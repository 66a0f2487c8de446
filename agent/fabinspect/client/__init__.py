"""The tool's side: sends measurements until their results arrive. Light enough for a tool's PC."""

from fabinspect.client.courier import Courier
from fabinspect.client.spool import Spool, SpoolFullError
from fabinspect.client.tool import NoAnswerError, ToolClient
from fabinspect.mqtt import Broker

__all__ = ["Broker", "Courier", "NoAnswerError", "Spool", "SpoolFullError", "ToolClient"]
