"""A model's terms and variables, and the data behind its design."""
