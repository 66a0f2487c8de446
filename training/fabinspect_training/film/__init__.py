"""Building and assessing film models."""
