"""Running a bundle's two networks on one raster, and what they read."""
