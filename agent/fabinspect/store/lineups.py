"""Which models a tool has, and the record of every change to them."""

import sqlite3
from datetime import UTC, datetime
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Literal, Self

from fabinspect.bundle import Bundle
from fabinspect.errors import InputError
from fabinspect.protocol.replies import ModelId
from fabinspect.quality.audit import Signature
from fabinspect.store import audit
from fabinspect.store.database import Database
from fabinspect.strict import Strict

MAX_ROLLBACKS = 50
LAST_KEY = 2**62
SUBJECT = "model"  # in the audit trail

Action = Literal["configure", "keep", "shadow", "unshadow", "promote", "rollback"]


class Lineup(Strict):
    kind: str
    serving: ModelId
    earlier: tuple[ModelId, ...] = ()  # what rollbacks return to, in turn
    shadow: ModelId | None = None
    tried: tuple[str, ...] = ()  # the hashes of what people have shadowed or promoted
    configured: str  # the tool's `model` in the configuration when the agent last started
    configured_sha256: str  # and the bundle that was there

    def check_kind(self, bundle: Bundle) -> None:
        if bundle.manifest.kind != self.kind:
            raise InputError(
                f"{bundle.manifest.name} is a model of the kind {bundle.manifest.kind}, "
                f"and this tool is of the kind {self.kind}"
            )

    def overrules(self, configured: str) -> bool:
        """Whether a person has chosen another model since the configuration last named this one."""
        return configured == self.configured and self.serving.sha256 != self.configured_sha256

    def promoted(self, model: ModelId) -> Self:
        if model == self.serving:
            return self
        return self._trying(model)._with(serving=model, earlier=(self.serving, *self.earlier)[:MAX_ROLLBACKS])

    def rolled_back(self) -> Self:
        if not self.earlier:
            raise InputError(f"there is nothing to roll back to: no model served before {self.serving.name}")
        return self._with(serving=self.earlier[0], earlier=self.earlier[1:])

    def shadowed(self, model: ModelId | None) -> Self:
        return (self._trying(model) if model else self).model_copy(update={"shadow": model})

    def _trying(self, model: ModelId) -> Self:
        tried = tuple(dict.fromkeys([*self.tried, model.sha256]))
        return self.model_copy(update={"tried": tried[-MAX_ROLLBACKS:]})

    def _with(self, serving: ModelId, earlier: tuple[ModelId, ...]) -> Self:
        shadow = None if self.shadow == serving else self.shadow
        return self.model_copy(update={"serving": serving, "earlier": earlier, "shadow": shadow})


class Change(Strict):
    key: int
    at: datetime
    action: Action
    who: str
    why: str
    after_result: int
    lineup: Lineup


def at_start(standing: Lineup | None, configured: str, bundle: Bundle) -> Lineup:
    """An edit of the configuration wins. A new bundle under the same name, as after an upgrade, does not
    undo what a person chose: another model, or to have this one only as a shadow, or to roll it back."""
    kind, model = bundle.manifest.kind, ModelId.of(bundle)
    if standing is None:
        return Lineup(kind=kind, serving=model, configured=configured, configured_sha256=model.sha256)
    was_tried = configured == standing.configured and model.sha256 in standing.tried
    if was_tried or standing.overrules(configured):
        return standing.model_copy(update={"configured_sha256": model.sha256})
    if kind != standing.kind:
        return at_start(None, configured, bundle)
    tried = standing.tried if configured == standing.configured else ()
    update = {"configured": configured, "configured_sha256": model.sha256, "tried": tried}
    return standing.promoted(model).model_copy(update=update)


def record(db: Database, tool: str, action: Action, lineup: Lineup, by: Signature) -> Change:
    audit.record(db, SUBJECT, tool, action, by, now := datetime.now(UTC))
    [row] = db.execute(
        "INSERT INTO model_changes VALUES "
        "(NULL, ?, ?, ?, ?, ?, (SELECT coalesce(max(key), 0) FROM results), ?, ?) RETURNING *",
        (tool, now.timestamp(), action, by.who, by.why, lineup.serving.sha256, lineup.model_dump_json()),
    ).fetchall()
    return _change(row)


def history(db: Database, tool: str, limit: int = 100) -> list[Change]:
    """Newest first."""
    rows = db.execute("SELECT * FROM model_changes WHERE tool = ? ORDER BY key DESC LIMIT ?", (tool, limit))
    return [_change(row) for row in rows]


def standing(db: Database, tool: str) -> Lineup:
    if changes := history(db, tool, 1):
        return changes[0].lineup
    raise InputError(f"no agent has served {tool} from this state_dir yet")


def named_since(db: Database, since: float) -> set[str]:
    """The hash of each model that any tool has had since then: serving, shadow, or to roll back to."""
    rows = db.execute(
        "SELECT lineup FROM model_changes WHERE at >= :since "
        "OR key IN (SELECT max(key) FROM model_changes WHERE at < :since GROUP BY tool)",
        {"since": since},
    )
    had = (Lineup.model_validate_json(lineup) for (lineup,) in rows)
    return {model.sha256 for each in had for model in (each.serving, each.shadow, *each.earlier) if model}


def stints(db: Database, tool: str, sha256: str) -> list[range]:
    """The keys of results during each time that a model served the tool, oldest first."""
    rows = db.execute(
        "SELECT serving_sha256, after_result FROM model_changes WHERE tool = ? ORDER BY key", (tool,)
    )
    takeovers = [next(changes) for _, changes in groupby(rows, itemgetter(0))]
    return [
        range(after + 1, until + 1)
        for (model, after), (_, until) in pairwise([*takeovers, (None, LAST_KEY)])
        if model == sha256
    ]


def _change(row: sqlite3.Row) -> Change:
    return Change(
        **{name: row[name] for name in ("key", "action", "who", "why", "after_result")},
        at=datetime.fromtimestamp(row["at"], UTC),
        lineup=Lineup.model_validate_json(row["lineup"]),
    )
