"""Results in forms that people and other systems read."""
