"""Adapters turn a fitted result into a Fit. Importing a module here registers its classes."""

from smreport.adapters import (  # noqa: F401
    arima,
    autoregression,
    beta,
    categorical,
    conditional,
    counts,
    cox,
    fixest,
    gam,
    gee,
    glm,
    imputed,
    instrumental,
    linear,
    mixed,
    panels,
    robust,
    two_stage,
)
from smreport.adapters.registry import ADAPTERS, named, read, read_all, register

__all__ = ["ADAPTERS", "named", "read", "read_all", "register"]
