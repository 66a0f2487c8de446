"""What is particular to the paper: its patterns and its U-Net."""
