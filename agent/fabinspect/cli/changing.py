"""Asking a running agent to change a tool's models."""

from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from fabinspect.bundle import Bundle, locate
from fabinspect.cli import calling
from fabinspect.errors import InputError
from fabinspect.inspection import Dialogue, Outcome, Signal, Verdict
from fabinspect.inspectors import kind_named
from fabinspect.progress import stderr
from fabinspect.service.config import Config
from fabinspect.store import bundles, lineups, parts, search
from fabinspect.store.database import connect
from fabinspect.store.lineups import Lineup

PATIENCE_S = 3600  # a layout model is warmed in a worker, and may wait for a job to end


def request_change(
    config: Config, tool: str, action: str, model: str | None, who: str | None, why: str
) -> dict[str, Any]:
    """The bundle reaches the agent through its state folder, so the API takes no path."""
    config.tool(tool)
    request, bundle = {"action": action, **calling.signed(who, why)}, None
    if model is not None:
        with closing(connect(config.state_dir)) as db:
            standing = lineups.standing(db, tool)
        bundle = Bundle(_folder(model, standing, config.state_dir))
        standing.check_kind(bundle)
        bundles.keep(config.state_dir, bundle)
        request["sha256"] = bundle.sha256
    lineup: dict[str, Any] = calling.Api(config.http).post(f"/api/models/{tool}", request, PATIENCE_S)
    if bundle and action == "promote":
        _warn_if_unfit(bundle, config.state_dir, tool)
    return lineup


def _folder(model: str, standing: Lineup, state_dir: Path) -> Path:
    try:
        return locate(model)
    except InputError:
        if standing.shadow and standing.shadow.name == model:
            return bundles.folder(state_dir, standing.shadow.sha256)
        raise


def _warn_if_unfit(bundle: Bundle, state_dir: Path, tool: str) -> None:
    """As a die-to-die model is for a scanning camera. It is no error, since the tool may be changing too."""
    kind = kind_named(bundle.manifest.kind)
    if kind.isolated:
        return
    with closing(connect(state_dir)) as db, suppress(InputError):  # its raw input may be gone
        for latest in search.briefs(db, search.Filter(tool, verdict=Verdict.PASS), 1):
            readings = parts.readings(db, state_dir, tool, latest["id"], kind.reading)
            state = Dialogue(kind.load(bundle).inspect()).tell(next(readings, Signal.STOP))
            if isinstance(state, Outcome) and state.verdict is Verdict.INVALID:
                stderr.print(
                    f"warning: this model cannot use what the tool sends ({state.reason}). "
                    "`fabinspect model rollback` undoes the change"
                )
