"""Readers of linearmodels' results."""
