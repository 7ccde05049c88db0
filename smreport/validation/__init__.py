"""Measures out-of-sample accuracy, and how sure each metric is."""
