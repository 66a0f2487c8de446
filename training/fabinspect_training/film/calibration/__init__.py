"""Learning the optics, the noise and the process from references."""
