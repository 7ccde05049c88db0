"""Functions of a fit's parameters, with their intervals and tests."""
