"""What both methods learn from, and what they hand back."""
