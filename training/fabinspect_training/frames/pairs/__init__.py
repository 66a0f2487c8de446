"""Building the die-to-die model."""
