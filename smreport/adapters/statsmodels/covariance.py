"""A result's cov_type: what it says about the rows, and how to ask for it again."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.stats.sandwich_covariance import weights_bartlett, weights_uniform

from smreport.model.dependence import Dependence
from smreport.model.kernels import Kernel
from smreport.model.notes import Note, Topic
from smreport.model.standard_errors import ErrorKind, Errors, clustered, robust, serial
from smreport.numerics.arrays import Index

HAC_KINDS = {
    "hac": ErrorKind.HAC,
    "hac-panel": ErrorKind.PANEL_HAC,
    "hac-groupsum": ErrorKind.DRISCOLL_KRAAY,
}
KERNELS = {weights_bartlett: Kernel.BARTLETT, weights_uniform: Kernel.UNIFORM}
# The entries of a result's cov_kwds that fit() takes back.
PER_ROW_OPTIONS = ("groups", "time")
OTHER_OPTIONS = ("maxlags", "weights_func", "use_correction", "scale", "scaling_factor")


def _estimated(raw: Any) -> Any:
    """Return the result that holds the covariance. A constrained one wraps it."""
    return vars(raw).get("results_constrained", raw)


def _requested(raw: Any) -> tuple[str, dict[str, Any]]:
    """Return the cov_type, in lower case, and the cov_kwds."""
    result = _estimated(raw)
    return getattr(result, "cov_type", "nonrobust").lower(), getattr(result, "cov_kwds", {})


def fixed_scale(raw: Any) -> float | None:
    """Return the error variance that cov_type="fixed scale" was given, if any."""
    kind, options = _requested(raw)
    return float(options["scale"]) if kind.startswith("fixed") else None


def by_clusters(labels: Any, df: float | None) -> tuple[Errors, Dependence]:
    """Describe clustered errors, whose `labels` have a column for each way of clustering.

    A way in which each row is a cluster of its own leaves the rows independent.
    """
    ways = _ways(labels)
    counts = tuple(len(pd.unique(way)) for way in ways)
    shared = tuple(way for way, count in zip(ways, counts, strict=True) if count < len(way))
    return clustered(counts, df), Dependence(shared)


def _ways(labels: Any) -> Any:
    """Return cluster labels with a row for each way of clustering."""
    return np.reshape(np.asarray(labels), (len(labels), -1)).T


def in_periods(time: Any, lags: int | None) -> Dependence:
    """Describe rows that are correlated over time. The default lags are Newey and West's (1994)."""
    _, periods = np.unique(time, return_inverse=True)
    if lags is None:
        lags = int(4 * (periods.max() / 100) ** (2 / 9))
    return Dependence(time=periods, lags=lags)


def errors_of(raw: Any) -> Errors:
    """Describe how a result's standard errors were estimated."""
    kind, options = _requested(raw)
    df = getattr(_estimated(raw), "df_resid_inference", None)
    if kind.startswith("hc"):
        return robust(kind.upper())
    if kind.startswith("cluster"):
        counts = tuple(len(pd.unique(way)) for way in _ways(options["groups"]))
        _, _, variant = kind.partition("-")
        return clustered(counts, df, variant.upper())
    if kind in HAC_KINDS:
        errors = serial(HAC_KINDS[kind], options.get("maxlags"), df)
        return replace(errors, kernel=KERNELS.get(options["weights_func"], Kernel.CUSTOM))
    if kind.startswith("fixed"):
        return Errors(ErrorKind.FIXED_SCALE)
    return Errors(ErrorKind.CLASSICAL)


def dependence_of(raw: Any) -> Dependence:
    """Return the dependence among the rows that a result's standard errors allow for."""
    kind, options = _requested(raw)
    if kind.startswith("cluster") or kind == "hac-panel":
        groups = options.get("groups")
        if groups is None:  # a panel's next unit starts where time goes back
            groups = np.cumsum(np.diff(options["time"], prepend=np.inf) < 0)
        _, dependence = by_clusters(groups, None)
        return dependence
    if kind in HAC_KINDS:
        time = options.get("time")
        if time is None:
            time = np.arange(len(raw.model.endog))
        return in_periods(time, options["maxlags"])
    return Dependence()


def notes_on_errors(raw: Any) -> list[Note]:
    """Note where HC1 to HC3 were asked of a class for which statsmodels computes only HC0."""
    kind, _ = _requested(raw)
    if kind in ("hc1", "hc2", "hc3") and not hasattr(type(raw), "cov_HC3"):
        return [Note(Topic.HC_COMPUTED_AS_HC0, (kind.upper(),))]
    return []


def covariance_options(raw: Any) -> dict[str, Any]:
    """Return the arguments of fit() that give this kind of covariance."""
    if getattr(raw, "cov_type", "nonrobust") == "nonrobust":
        return {"use_t": raw.use_t} if "cov_kwds" in vars(raw) else {}
    options = {
        name: raw.cov_kwds[name]
        for name in (*OTHER_OPTIONS, *PER_ROW_OPTIONS)
        if raw.cov_kwds.get(name) is not None
    }
    if any(name in options for name in PER_ROW_OPTIONS):
        options["df_correction"] = raw.cov_kwds["adjust_df"]
    return {"cov_type": raw.cov_type, "cov_kwds": options, "use_t": raw.use_t}


def on_rows(fit_options: dict[str, Any], rows: Index) -> dict[str, Any]:
    """Return the arguments of fit() for some of the rows."""
    options = fit_options.get("cov_kwds", {})
    taken = {name: np.asarray(options[name])[rows] for name in PER_ROW_OPTIONS if name in options}
    if not taken:
        return fit_options
    return fit_options | {"cov_kwds": options | taken}
