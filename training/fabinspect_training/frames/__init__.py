"""Training for camera frames: bridge scans and die-to-die pairs."""
