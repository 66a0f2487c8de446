"""The link to a broker, for the agent and for tools. Nothing else imports an MQTT library."""

from fabinspect.mqtt.broker import Broker
from fabinspect.mqtt.connection import Connection, Delivery, LinkError, RefusedError
from fabinspect.mqtt.redial import Redial, backoff

__all__ = ["Broker", "Connection", "Delivery", "LinkError", "Redial", "RefusedError", "backoff"]
