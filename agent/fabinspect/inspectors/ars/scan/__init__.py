"""A scan so far, by either method: what it shows, and the verdict that it amounts to."""
