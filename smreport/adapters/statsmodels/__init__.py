"""Readers of statsmodels' results."""
