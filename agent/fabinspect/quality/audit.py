"""Who did what, and why."""

from datetime import datetime
from typing import Annotated

from pydantic import StringConstraints

from fabinspect.protocol.replies import Reply
from fabinspect.strict import Strict

Why = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]


class Signature(Strict):
    who: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
    why: Why = ""


class Justified(Signature):
    """For what silences an alarm or lets a lot move."""

    why: Annotated[Why, StringConstraints(min_length=1)]


class Entry(Reply):
    key: int
    at: datetime
    subject: str  # the id of an alarm or a hold, or the name of something else that was changed
    tool: str
    action: str
    who: str | None  # nobody, where the agent acted by its rules
    why: str
