"""Alarms, lots and control charts, with no I/O."""
