"""Fitting a model to a real line: to its SEM images, and to the hotspots seen on its wafers."""
