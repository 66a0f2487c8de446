"""What all lanes of an agent share."""

from collections.abc import Callable
from dataclasses import dataclass

from fabinspect.protocol.topics import Topic
from fabinspect.service.config import Config
from fabinspect.service.metrics import Metrics
from fabinspect.service.supervision import Supervisor
from fabinspect.store.journal import Journal

Listener = Callable[[str, Topic, bytes], None]  # told a tool, a topic and the payload


@dataclass(frozen=True)
class Commons:
    name: str
    config: Config
    journal: Journal
    supervisor: Supervisor
    metrics: Metrics
    broadcast: Listener
