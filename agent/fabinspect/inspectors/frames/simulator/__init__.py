"""Simulated wafers, microscopes and die pairs, for training, the demo and tests."""
