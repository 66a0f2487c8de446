"""The loop that puts a watched folder, a spool and its courier together."""

import logging
import threading

from fabinspect.client.courier import Courier
from fabinspect.client.watch.collector import Collector
from fabinspect.client.watch.lookout import Lookout

STOP_CHECK_S = 0.2

log = logging.getLogger(__name__)


def watch_until(stop: threading.Event, collector: Collector, courier: Courier) -> None:
    """Raises what keeps the courier from working."""
    with Lookout(collector.folder) as lookout:
        log.info("watching %s", collector.folder.root)
        while not stop.is_set():
            courier.check()
            collector.notice(lookout.news(min(collector.collect(), STOP_CHECK_S)))
