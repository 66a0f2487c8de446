"""What follows from results: roll-ups, alarms, holds and charts. It runs in the journal's transaction."""

from fabinspect.service.supervision.supervisor import Supervisor

__all__ = ["Supervisor"]
