"""linearmodels' kinds of covariance. One that is not known here is refused."""

from dataclasses import replace
from typing import Any

import numpy as np

from smreport.adapters.builders.econometric import Covariance
from smreport.adapters.statsmodels.covariance import by_clusters, in_periods
from smreport.errors import UnsupportedModelError
from smreport.model.dependence import Dependence
from smreport.model.kernels import Hac, Kernel
from smreport.model.standard_errors import ErrorKind, Errors, robust, serial

_KERNELS = {
    "bartlett": Kernel.BARTLETT,
    "newey-west": Kernel.BARTLETT,
    "parzen": Kernel.PARZEN,
    "gallant": Kernel.PARZEN,
    "quadratic-spectral": Kernel.QUADRATIC_SPECTRAL,
    "qs": Kernel.QUADRATIC_SPECTRAL,
    "andrews": Kernel.QUADRATIC_SPECTRAL,
}


def _unknown(what: str, name: str) -> UnsupportedModelError:
    return UnsupportedModelError(
        f"smreport cannot describe these standard errors, because it does not know linearmodels' "
        f'{what} {name!r}. Fit again with cov_type="robust" or "clustered".'
    )


def _kernel(name: str) -> Kernel:
    if name.lower() not in _KERNELS:
        raise _unknown("kernel", name)
    return _KERNELS[name.lower()]


def _smoothed(errors: Errors, kernel_name: str, bandwidth: float) -> Errors:
    """Add the kernel and its bandwidth, which all but one kernel round down to whole lags."""
    kernel = _kernel(kernel_name)
    lags = bandwidth if kernel is Kernel.QUADRATIC_SPECTRAL else int(bandwidth)
    return replace(errors, kernel=kernel, lags=lags)


def of_cross_section(result: Any, df: float | None) -> Covariance:
    """Read the covariance of an IV class or of AbsorbingLS, by any of its aliases."""
    options = result.cov_config
    match result.cov_type.lower():
        case "unadjusted" | "homoskedastic" | "homo" | "homoskedasticcovariance":
            return Covariance(Errors(ErrorKind.CLASSICAL), Dependence())
        case "robust" | "heteroskedastic" | "hccm" | "heteroskedasticcovariance":
            return Covariance(robust(), Dependence())
        case "clustered" | "one-way" | "onewayclusteredcovariance":
            if options.get("clusters") is None:  # each row is a cluster of its own
                return Covariance(robust(), Dependence())
            return Covariance(*by_clusters(options["clusters"], df))
        case "kernel" | "kernelcovariance":
            bandwidth = options["bandwidth"]
            time = np.arange(result.nobs)
            errors = serial(ErrorKind.HAC, int(bandwidth), df)
            errors = _smoothed(errors, options["kernel"], bandwidth)
            hac = Hac(time, bandwidth, errors.kernel)
            return Covariance(errors, in_periods(time, int(bandwidth)), hac)
    raise _unknown("covariance", result.cov_type)


def of_panel(estimator: Any, df: float | None) -> Covariance:
    """Read a panel model's covariance from the object that computes it."""
    match type(estimator).__name__:
        case "HomoskedasticCovariance":
            return Covariance(Errors(ErrorKind.CLASSICAL), Dependence())
        case "HeteroskedasticCovariance":
            return Covariance(robust(), Dependence())
        case "ClusteredCovariance":
            return Covariance(*by_clusters(estimator._clusters, df))
        case "DriscollKraay":
            lags = int(estimator._bw)
            errors = serial(ErrorKind.DRISCOLL_KRAAY, lags, df)
            dependence = in_periods(estimator._time_ids.ravel(), lags)
            return Covariance(_smoothed(errors, estimator._kernel, estimator._bw), dependence)
        case "ACCovariance":
            bandwidth = estimator._bandwidth
            if bandwidth is None:  # Newey and West's rule
                bandwidth = int(4 * (len(np.unique(estimator._time_ids)) / 100) ** (2 / 9))
            errors = Errors(ErrorKind.AUTOCORRELATED, ("autocorrelation",), df)
            dependence = Dependence((estimator._entity_ids.ravel(),))
            return Covariance(_smoothed(errors, estimator._kernel, bandwidth), dependence)
        case "FamaMacBethCovariance":
            errors = Errors(ErrorKind.FAMA_MACBETH)
            if estimator.bandwidth:
                errors = _smoothed(errors, estimator._kernel, estimator.bandwidth)
            return Covariance(errors, Dependence())
    raise _unknown("covariance", type(estimator).__name__)
