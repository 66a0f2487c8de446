"""The evidence for signing a model off, gathered through the same inspections as the service runs."""
