"""From a layer to its hotspots: lay a grid, survey the density, then score each distinct tile once."""
