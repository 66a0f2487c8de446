"""The default method: a posterior over the levels from any points, and the choice of the next ones."""
