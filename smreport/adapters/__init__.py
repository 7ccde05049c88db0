"""Adapters turn a fitted result into a Fit. Importing a module here registers its classes."""

from smreport.adapters import (  # noqa: F401
    arima,
    autoregression,
    beta,
    categorical,
    conditional,
    counts,
    cox,
    gam,
    gee,
    glm,
    imputed,
    linear,
    mixed,
    robust,
)
from smreport.adapters.registry import ADAPTERS, named, read, read_all, register

__all__ = ["ADAPTERS", "named", "read", "read_all", "register"]
