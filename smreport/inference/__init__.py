"""Coefficients on other scales: ratios, standardised coefficients and marginal effects."""
