"""A result's cov_type: what it says about the rows, and how to ask for it again."""

from typing import Any

import numpy as np
import pandas as pd

from smreport.model.dependence import Dependence
from smreport.model.notes import Note, Topic
from smreport.model.standard_errors import ErrorKind, Errors, clustered, robust, serial
from smreport.numerics.arrays import Index


def _requested(raw: Any) -> tuple[str, dict[str, Any]]:
    inner = vars(raw).get("results_constrained", raw)
    return getattr(inner, "cov_type", "nonrobust").lower(), getattr(inner, "cov_kwds", {})


def fixed_scale(raw: Any) -> float | None:
    kind, options = _requested(raw)
    return float(options["scale"]) if kind.startswith("fixed") else None


def by_clusters(labels: Any, df: float | None) -> tuple[Errors, Dependence]:
    """`labels` have a column for each way. A row that is a cluster of its own is independent."""
    ways = np.reshape(np.asarray(labels), (len(labels), -1)).T
    counts = tuple(len(pd.unique(way)) for way in ways)
    shared = tuple(way for way, count in zip(ways, counts, strict=True) if count < len(way))
    return clustered(counts, df), Dependence(shared)


def in_periods(time: Any, lags: int | None) -> Dependence:
    periods = np.unique(time, return_inverse=True)[1]
    usual = int(4 * (periods.max() / 100) ** (2 / 9))  # Newey and West's
    return Dependence(time=periods, lags=usual if lags is None else lags)


def errors_of(raw: Any) -> Errors:
    kind, options = _requested(raw)
    if kind.startswith("hc"):
        return robust(kind.upper())
    df = getattr(vars(raw).get("results_constrained", raw), "df_resid_inference", None)
    if kind.startswith("cluster"):
        groups, variant = np.asarray(options["groups"]), kind[8:].upper()
        counts = tuple(len(np.unique(way)) for way in groups.reshape(len(groups), -1).T)
        return clustered(counts, df, variant)
    if kind.startswith("hac"):
        name = {"hac-panel": ErrorKind.PANEL_HAC, "hac-groupsum": ErrorKind.DRISCOLL_KRAAY}.get(
            kind, ErrorKind.HAC
        )
        return serial(name, options.get("maxlags"), df)
    return Errors(ErrorKind.FIXED_SCALE if kind.startswith("fixed") else ErrorKind.CLASSICAL)


def dependence_of(raw: Any) -> Dependence:
    kind, options = _requested(raw)
    size, groups, time = len(raw.model.endog), options.get("groups"), options.get("time")
    if kind == "hac-panel" and groups is None:  # a new unit starts where time goes back
        groups = np.cumsum(np.diff(options["time"], prepend=np.inf) < 0)
    if kind.startswith("cluster") or kind == "hac-panel":
        return by_clusters(np.reshape(np.asarray(groups), (size, -1)), None)[1]
    if not kind.startswith("hac"):
        return Dependence()
    return in_periods(np.arange(size) if time is None else time, options["maxlags"])


def notes_on_errors(raw: Any) -> list[Note]:
    kind = _requested(raw)[0]
    as_hc0 = kind in ("hc1", "hc2", "hc3") and not hasattr(type(raw), "cov_HC3")
    return [Note(Topic.HC_COMPUTED_AS_HC0, (kind.upper(),))] if as_hc0 else []


def covariance_options(raw: Any) -> dict[str, Any]:
    """The arguments of fit() that give this kind of covariance."""
    if getattr(raw, "cov_type", "nonrobust") == "nonrobust":
        return {"use_t": raw.use_t} if "cov_kwds" in vars(raw) else {}
    kept = (
        "maxlags",
        "weights_func",
        "use_correction",
        "scale",
        "scaling_factor",
        "groups",
        "time",
    )
    options = {name: raw.cov_kwds[name] for name in kept if raw.cov_kwds.get(name) is not None}
    if "groups" in options or "time" in options:
        options["df_correction"] = raw.cov_kwds["adjust_df"]
    return {"cov_type": raw.cov_type, "cov_kwds": options, "use_t": raw.use_t}


def on_rows(options: dict[str, Any], rows: Index) -> dict[str, Any]:
    """Those arguments, for some of the rows."""
    given = options.get("cov_kwds", {})
    fewer = {name: np.asarray(given[name])[rows] for name in ("groups", "time") if name in given}
    return options | {"cov_kwds": given | fewer} if fewer else options
