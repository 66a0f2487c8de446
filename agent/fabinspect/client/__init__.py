"""The tool's side: sends measurements until their results arrive. Light enough for a tool's PC."""

from fabinspect.client.tool import NoAnswerError, ToolClient
from fabinspect.mqtt import Broker

__all__ = ["Broker", "NoAnswerError", "ToolClient"]
