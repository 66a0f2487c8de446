"""Building the matched-filter scan model."""
