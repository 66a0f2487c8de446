"""Models for a few unknown layers."""
