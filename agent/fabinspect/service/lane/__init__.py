"""One tool's way through the agent: its link, its queue, its scorer and its ledger."""

from fabinspect.service.lane.lane import Lane

__all__ = ["Lane"]
