"""Array algebra that knows no statistics."""
