from typing import Annotated

import typer

from fabinspect.cli import filters, listing, shell
from fabinspect.cli.opening import journal_of


def replay(
    config: shell.Config,
    tool: shell.Tool,
    model: shell.Model,
    lot: filters.Lot = None,
    wafer: filters.Wafer = None,
    since: filters.Since = None,
    last: Annotated[int, typer.Option(min=1, max=10**9, help="At most so many, the newest.")] = 1000,
    as_json: listing.Json = False,
    jobs: shell.Jobs = None,
    cluster: shell.Cluster = None,
) -> None:
    """Score stored measurements with another model, and list the verdicts that would change.

    Nothing is stored or published. Ends with 0 if no verdict would change, and with 1 if any would.
    """
    from collections import Counter

    from fabinspect.errors import InputError
    from fabinspect.offline import Model
    from fabinspect.parallel import workers
    from fabinspect.progress import stderr, track
    from fabinspect.store import lineups, rescoring, search

    loaded, wanted, changes = (
        Model(model),
        search.Filter(tool, lot, wafer, since=filters.moment(since)),
        Counter[str](),
    )
    with journal_of(config, tool) as (db, state_dir), workers(jobs, cluster):
        lineups.standing(db, tool).check_kind(loaded.bundle)
        keys, left_out = rescoring.choose(db, wanted, loaded.bundle.manifest.kind, last)
        if left_out:
            stderr.print(f"Left out: {left_out} that were cut short, or whose raw input is no longer stored")
        if not keys:
            raise InputError(f"there is no stored measurement to replay with {wanted}")
        found = []
        for key in track(keys, "Replaying"):
            if (old := search.get(db, key)) is None:  # retention dropped it meanwhile
                continue
            new = rescoring.rescore(db, state_dir, old, loaded.inspector)
            if new.verdict is not old.verdict:
                changes[f"{old.verdict} -> {new.verdict}"] += 1
                found.append(rescoring.Disagreement.of(key, old, new))
    columns = ["id", "lot", "wafer", "live_verdict", "verdict", "reason"]
    counts = "".join(f"; {count} {change}" for change, count in changes.most_common())
    tally = f"{changes.total()} of {len(keys)} verdicts would change{counts}"
    listing.show([change.model_dump() for change in found], columns, as_json, if_none=tally)
    if found:
        stderr.print(tally)
        raise typer.Exit(1)
