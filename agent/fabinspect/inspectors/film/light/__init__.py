"""The compiled optics: what a stack reflects, and what an instrument makes of it."""
