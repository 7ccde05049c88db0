"""Several models' coefficients in one table."""
