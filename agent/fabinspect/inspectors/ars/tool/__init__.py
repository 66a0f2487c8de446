"""The goniometer: its angles, its motion, its faults, and the driver that a tool implements."""
