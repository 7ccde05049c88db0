"""Adapters turn a fitted result into a Fit. Importing a reader here registers its classes."""

from smreport.adapters.linearmodels import instrumental, panels  # noqa: F401
from smreport.adapters.pyfixest import reader  # noqa: F401
from smreport.adapters.registry import ADAPTERS, named, read, read_all, register
from smreport.adapters.statsmodels import (  # noqa: F401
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
    two_stage,
)

__all__ = ["ADAPTERS", "named", "read", "read_all", "register"]
