"""Searches the subsets of a model's terms for all those that are nearly the best."""
