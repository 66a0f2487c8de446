"""JSON Schemas of every MQTT message, from the models that check and write them."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from fabinspect.inspectors import KINDS
from fabinspect.protocol.envelope import Envelope
from fabinspect.protocol.replies import Order, Progress, Result, Status
from fabinspect.protocol.topics import Topic
from fabinspect.quality.alarms import Alarm, OpenAlarms
from fabinspect.quality.holds import Hold, Holds

REPLIES: dict[Topic, type[BaseModel]] = {
    Topic.RESULT: Result,
    Topic.COMMAND: Order,
    Topic.PROGRESS: Progress,
    Topic.STATUS: Status,
    Topic.ALARM: Alarm,
    Topic.OPEN_ALARMS: OpenAlarms,
    Topic.HOLD: Hold,
    Topic.HOLDS: Holds,
}


def schemas() -> dict[str, dict[str, Any]]:
    """By topic, with a measurement's once for each kind."""
    made = {topic.value: model.model_json_schema(mode="serialization") for topic, model in REPLIES.items()}
    made |= {f"{Topic.MEASUREMENT}-{name}": _measurement(kind.reading) for name, kind in KINDS.items()}
    return {name: {"$schema": GenerateJsonSchema.schema_dialect, **schema} for name, schema in made.items()}


def _measurement(reading: type[BaseModel]) -> dict[str, Any]:
    envelope, data = Envelope.model_json_schema(), reading.model_json_schema()
    schema = envelope | {
        "title": data["title"],
        "description": data.get("description", ""),
        "properties": envelope["properties"] | data["properties"],
        "$defs": envelope["$defs"] | data.get("$defs", {}),
    }
    if "required" in data:  # a piece, a fault, and a part that only closes a scan carry no reading
        schema["anyOf"] = [
            {"required": keys} for keys in (data["required"], ["piece"], ["fault"], ["part", "last"])
        ]
    return schema
