"""Many unknown layers, measured under the prior of their process."""
