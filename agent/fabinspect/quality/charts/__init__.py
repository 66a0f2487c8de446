"""Control charts: a point a lot, against limits that a baseline of lots has fixed."""
