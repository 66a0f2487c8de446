"""A few unknown layers, searched for over their whole ranges."""
