"""Adapters turn a fitted result into a Fit. Importing a module here registers its classes."""

from smreport.adapters import beta, categorical, counts, gam, gee, glm, linear, mixed, robust
from smreport.adapters.registry import ADAPTERS, named, read, read_all, register

__all__ = [
    "ADAPTERS",
    "beta",
    "categorical",
    "counts",
    "gam",
    "gee",
    "glm",
    "linear",
    "mixed",
    "named",
    "read",
    "read_all",
    "register",
    "robust",
]
