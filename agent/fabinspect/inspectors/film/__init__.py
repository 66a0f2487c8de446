"""Film thickness from ellipsometry and reflectance spectra."""
