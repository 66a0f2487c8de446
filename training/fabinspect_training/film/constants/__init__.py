"""Optical constants: where they come from, and how they may vary."""
