"""Inspections in worker processes, where a crash or a hunger for memory costs one job."""
