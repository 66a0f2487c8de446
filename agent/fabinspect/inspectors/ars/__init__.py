"""Angle-resolved scatter: steer a goniometer over the hemisphere until the vacancy level is known."""
