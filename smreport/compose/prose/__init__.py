"""CheckResults in sentences."""
