"""The Fit record, its parameters and its capabilities."""
