"""Keeping the state folder within its limits."""

import asyncio
import shutil
import time
from functools import partial

from fabinspect.service.chores import Chore
from fabinspect.service.metrics import Metrics
from fabinspect.store import bundles, retention
from fabinspect.store.journal import Journal
from fabinspect.store.retention import Retention

EVERY_S = 5
BUNDLES_EVERY_S = 6 * 3600  # it may read every result


async def keep_house(journal: Journal, limits: Retention, metrics: Metrics) -> None:
    housekeeping = Chore("apply retention")
    while True:
        with housekeeping.attempt():
            while (
                files := await journal.write(partial(retention.prune, retention=limits, now=time.time()))
            ) is not None:
                await asyncio.to_thread(retention.delete_files, journal.state_dir, files)
            metrics.store_bytes.labels("raw").set(await journal.read(retention.raw_bytes))
            metrics.store_bytes.labels("journal").set(await journal.read(retention.journal_bytes))
            metrics.disk_free.set(shutil.disk_usage(journal.state_dir).free)
        await asyncio.sleep(EVERY_S)


async def prune_bundles(journal: Journal) -> None:
    pruning = Chore("delete unused bundles")
    while True:
        with pruning.attempt():
            await journal.read(partial(bundles.prune, state_dir=journal.state_dir, now=time.time()))
        await asyncio.sleep(BUNDLES_EVERY_S)
