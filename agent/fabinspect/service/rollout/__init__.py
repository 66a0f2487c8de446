"""A model's life in service: shadow, promotion and rollback, and the watch on its health."""
