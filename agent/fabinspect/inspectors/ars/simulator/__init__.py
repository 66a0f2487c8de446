"""Simulated ZnO nanograss, and the light that it scatters."""
