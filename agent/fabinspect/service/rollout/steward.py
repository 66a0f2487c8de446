"""The one place where a tool's models change: check and warm, then record, then swap."""

import asyncio
import logging
from collections.abc import Mapping
from functools import partial

from fabinspect.bundle import Bundle
from fabinspect.errors import InputError
from fabinspect.protocol.replies import ModelId
from fabinspect.quality.audit import Signature
from fabinspect.service.chores import Chore
from fabinspect.service.commons import Commons
from fabinspect.service.lane import Lane
from fabinspect.service.models import Models, WarmModel
from fabinspect.service.rollout.checkup import Checkup, HealthGauges
from fabinspect.service.rollout.shadow import Shadow
from fabinspect.store import bundles, lineups
from fabinspect.store.journal import DISK_ERRORS
from fabinspect.store.lineups import Action, Change, Lineup

CHECKUP_EVERY_S = 2
CONFIGURATION = "the configuration"

log = logging.getLogger(__name__)


class Steward:
    def __init__(self, commons: Commons, models: Models) -> None:
        self._commons, self._journal, self._models = commons, commons.journal, models
        self._lanes: Mapping[str, Lane] = {}
        self._shadows: dict[str, Shadow] = {}
        self._locks = {tool: asyncio.Lock() for tool in commons.config.tools}
        metrics = commons.metrics
        gauges = HealthGauges(metrics)
        self.checkups = {tool: Checkup(tool, commons, gauges) for tool in commons.config.tools}
        self.standing: dict[str, Change] = {}
        self._shadowed = metrics.gauge("shadow_active", "1 while the tool has a shadow model", "tool")
        self._opinions = metrics.counter(
            "shadow_results", "Measurements where the shadow did agree, disagree or skip", "tool", "outcome"
        )

    async def first_model(self, tool: str) -> WarmModel:
        """What the tool is served with at the start: what is recorded, unless the configuration changed."""
        before = None
        for change in await self._journal.read(partial(lineups.history, tool=tool, limit=1)):
            self.standing[tool], before = change, change.lineup
        lineup, model = await asyncio.to_thread(self._load_first, tool, before)
        is_overruled = lineup.overrules(lineup.configured)
        if lineup != before:
            action: Action = "keep" if is_overruled else "configure"
            why = f"{lineup.configured} is {lineup.configured_sha256:.12}"
            await self._record(tool, action, lineup, Signature(who=CONFIGURATION, why=why))
        if is_overruled:
            log.info("%s: %s stays in service in place of %s", tool, lineup.serving.name, lineup.configured)
        return model

    async def run(self, lanes: Mapping[str, Lane]) -> None:
        self._lanes = lanes
        for tool, change in self.standing.items():
            if shadow := change.lineup.shadow:
                self._shadows[tool] = self._new_shadow(tool, shadow.sha256)
                self._shadows[tool].follow(change)
            self._shadowed.labels(tool).set(bool(shadow))
        chores = {tool: Chore(f"check the health of {tool}'s model") for tool in lanes}
        try:
            while True:
                for tool, lane in lanes.items():
                    with chores[tool].attempt():
                        await self.checkups[tool].update(lane.model)
                await asyncio.sleep(CHECKUP_EVERY_S)
        finally:
            self._lanes = {}
            await asyncio.gather(*(shadow.close() for shadow in self._shadows.values()))

    async def change(self, tool: str, action: Action, sha256: str | None, by: Signature) -> Lineup:
        """Returns once the change is durable and in force. If it raises, nothing has changed.

        A shadow or a promotion names a bundle that the state folder holds.
        """
        self._commons.config.tool(tool)
        if tool not in self._lanes:
            raise InputError("the agent is starting or stopping: try again once it is ready")
        async with self._locks[tool]:
            before = self.standing[tool].lineup
            lineup = await asyncio.to_thread(self._after, before, action, sha256)
            if lineup == before:
                return lineup
            model = await asyncio.to_thread(self._warm, lineup.serving.sha256)
            old = shadow = self._shadows.get(tool)
            if lineup.shadow != before.shadow:
                shadow = self._new_shadow(tool, lineup.shadow.sha256) if lineup.shadow else None
            try:
                if shadow and shadow is not old:
                    await shadow.warm()
                change = await self._record(tool, action, lineup, by)
            except BaseException:
                if shadow and shadow is not old:
                    await shadow.close()
                raise
            log.info("%s: %s by %s", tool, action, by.who)
            if lineup.serving != before.serving:
                self._lanes[tool].serve(model)
            await self._swap_shadow(tool, shadow, change)
            return lineup

    def _load_first(self, tool: str, before: Lineup | None) -> tuple[Lineup, WarmModel]:
        config = self._commons.config
        configured = config.tools[tool].model
        try:
            bundle = Bundle(config.model_folder(tool))
        except InputError as error:
            if not (before and before.overrules(configured)):
                raise
            log.warning("%s: %s", tool, error)  # it is not the one in service
            return before, self._warm(before.serving.sha256)
        lineup = lineups.at_start(before, configured, bundle)
        if lineup.serving.sha256 == bundle.sha256:
            return lineup, self._models.load(bundle.folder)
        return lineup, self._warm(lineup.serving.sha256)

    def _after(self, lineup: Lineup, action: Action, sha256: str | None) -> Lineup:
        if action == "rollback":
            return lineup.rolled_back()
        if action == "unshadow":
            return lineup.shadowed(None)
        folder = bundles.folder(self._journal.state_dir, sha256 or "none")
        if not folder.is_dir():
            raise InputError(
                f"the state folder has no bundle {sha256}: add it with `fabinspect model {action}`"
            )
        bundle = Bundle(folder)
        lineup.check_kind(bundle)
        return (
            lineup.promoted(ModelId.of(bundle))
            if action == "promote"
            else lineup.shadowed(ModelId.of(bundle))
        )

    def _warm(self, sha256: str) -> WarmModel:
        try:
            return self._models.stored(sha256)
        except InputError:
            raise
        except Exception as error:  # whole by its hashes, yet not what its kind needs
            raise InputError(
                f"the bundle {sha256:.12} cannot be loaded: {error!r}. Build it again"
            ) from error

    def _new_shadow(self, tool: str, sha256: str) -> Shadow:
        return Shadow(tool, bundles.folder(self._journal.state_dir, sha256), self._commons, self._opinions)

    async def _swap_shadow(self, tool: str, shadow: Shadow | None, change: Change) -> None:
        old = self._shadows.pop(tool, None)
        self._shadowed.labels(tool).set(bool(shadow))
        if shadow:
            self._shadows[tool] = shadow
            shadow.follow(change)
        if old and old is not shadow:
            await old.close()

    async def _record(self, tool: str, action: Action, lineup: Lineup, by: Signature) -> Change:
        record = partial(lineups.record, tool=tool, action=action, lineup=lineup, by=by)
        try:
            self.standing[tool] = await self._journal.write(record)
        except DISK_ERRORS as error:
            raise InputError(f"the change cannot be recorded, so it was not made: {error}") from None
        return self.standing[tool]
