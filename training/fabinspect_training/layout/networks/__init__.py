"""The network that scans for risk, the one that draws the image, and their training."""
