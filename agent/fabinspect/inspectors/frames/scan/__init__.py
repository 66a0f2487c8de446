"""A stepping scan: check, register, stitch, filter and name, on a moving window of frames."""
