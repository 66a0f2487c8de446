"""Training of layout models on the process twin."""
