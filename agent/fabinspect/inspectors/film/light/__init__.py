"""The forward model: what a stack reflects, and what an instrument makes of it."""
