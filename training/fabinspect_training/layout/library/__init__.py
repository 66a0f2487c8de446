"""What the networks learn from: patterns, and the tiles that the twin makes of them."""
