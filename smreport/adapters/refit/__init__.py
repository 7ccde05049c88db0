"""Fit the same model again, on other rows or columns."""
