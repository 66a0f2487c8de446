"""Training for angle-resolved scatter."""
