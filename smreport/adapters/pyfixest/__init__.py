"""The reader of pyfixest's results."""
