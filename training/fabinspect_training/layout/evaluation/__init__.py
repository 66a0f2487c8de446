"""The networks beside the twin, in figures and in pictures."""
