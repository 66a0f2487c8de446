"""Models for many unknown layers."""
