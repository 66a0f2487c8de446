"""The MQTT topics of one tool."""

from enum import StrEnum
from typing import Annotated

from pydantic import StringConstraints

ToolName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]


class Topic(StrEnum):
    MEASUREMENT = "measurement"
    MEASUREMENT_MSGPACK = "measurement/msgpack"
    COMMAND = "command"
    PROGRESS = "progress"
    RESULT = "result"
    ALARM = "alarm"
    OPEN_ALARMS = "open_alarms"
    HOLD = "hold"
    HOLDS = "holds"
    STATUS = "status"
    PING = "ping"

    def of(self, tool: str) -> str:
        return f"fabinspect/v1/tools/{tool}/{self}"
