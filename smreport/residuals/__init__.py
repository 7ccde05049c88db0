"""Residuals and influence, for each kind of model."""
