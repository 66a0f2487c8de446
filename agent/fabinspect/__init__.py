"""A streaming in-line inspection agent for semiconductor fabs."""
