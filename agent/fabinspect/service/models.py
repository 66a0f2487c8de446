"""Bundles in service: checked, copied to the state folder, warm, and shared between tools."""

import threading
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from weakref import WeakValueDictionary

from fabinspect.bundle import Bundle
from fabinspect.inspection import Inspector, Reading
from fabinspect.inspectors import Kind, kind_named
from fabinspect.service.config import Config
from fabinspect.service.workers.isolated import IsolatedInspector
from fabinspect.service.workers.pool import WorkerPool
from fabinspect.store import bundles


@dataclass(frozen=True)
class WarmModel:
    bundle: Bundle
    kind: Kind
    inspector: Inspector
    provider: str

    @cached_property
    def reading(self) -> type[Reading]:
        return self.kind.reading


class Models:
    """Loading blocks, so call it from a thread."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._warm: WeakValueDictionary[str, WarmModel] = WeakValueDictionary()
        self._lock = threading.Lock()
        self.pool = WorkerPool(config.workers, config.device)

    def load(self, folder: Path) -> WarmModel:
        bundle = Bundle(folder, self._config.device)
        kind = kind_named(bundle.manifest.kind)
        with self._lock:
            if model := self._warm.get(bundle.sha256):
                return model
            kept = bundles.keep(self._config.state_dir, bundle)
            if kind.isolated:
                model = WarmModel(bundle, kind, IsolatedInspector(self.pool, kept), self.pool.warm(kept))
            else:
                inspector = kind.load(bundle)
                model = WarmModel(bundle, kind, inspector, bundle.provider)
            self._warm[bundle.sha256] = model
            return model

    def stored(self, sha256: str) -> WarmModel:
        """A model that has served before."""
        return self._warm.get(sha256) or self.load(bundles.folder(self._config.state_dir, sha256))
