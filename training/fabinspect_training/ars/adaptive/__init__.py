"""Learning the default method: the scatter pattern of each level, and the strokes that sample it."""
