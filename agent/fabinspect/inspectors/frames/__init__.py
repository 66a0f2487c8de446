"""Camera frames: nanoscale bridges in a stepping scan, and differences from die to die."""
