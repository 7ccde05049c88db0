"""pyfixest's kinds of covariance. One that is not known here is refused."""

from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from smreport.adapters.builders.econometric import Covariance
from smreport.adapters.statsmodels.covariance import in_periods
from smreport.errors import UnsupportedModelError
from smreport.model.dependence import Dependence
from smreport.model.kernels import Hac
from smreport.model.notes import Note, Topic
from smreport.model.standard_errors import ErrorKind, Errors, clustered, robust, serial


def _cluster_counts(result: Any) -> tuple[int, ...] | None:
    """Count the clusters of each way without the data, or return None if that cannot be done.

    With several ways pyfixest keeps only the smallest count, but a fixed effect has its own.
    """
    covariance = result.variance_covariance
    names = covariance.spec.clustervar
    if len(names) == 1 or result.options.ssc.G_df == "conventional":
        return tuple(covariance.G[: len(names)])
    levels = dict(zip(result.model.fixed_effects, result.fixef_counts.n_levels_by_fe, strict=True))
    if set(names) <= set(levels):
        return tuple(levels[name] for name in names)
    return None


def _clustered(result: Any, data: Any, variant: str = "") -> Covariance:
    covariance = result.variance_covariance
    names = covariance.spec.clustervar
    df = float(covariance.df_t)
    if data is not None:
        ways = tuple(np.asarray(data[name]) for name in names)
        errors = clustered(tuple(len(pd.unique(way)) for way in ways), df, variant)
        return Covariance(errors, Dependence(ways, called=names))
    dependence = Dependence(is_unknown=True, called=names)
    counts = _cluster_counts(result)
    if counts is None:
        errors = clustered((min(covariance.G),), df, variant)
        return Covariance(errors, dependence, notes=(Note(Topic.FEWEST_CLUSTERS),))
    return Covariance(clustered(counts, df, variant), dependence)


def _serial(result: Any, data: Any, kind: ErrorKind) -> Covariance:
    covariance = result.variance_covariance
    spec = covariance.spec
    lags = spec.lag
    if lags is None:
        periods = covariance.df_t + 1
        lags = int(periods**0.25)  # pyfixest's default
    errors = serial(kind, lags, float(covariance.df_t))
    if data is None:
        return Covariance(errors, Dependence(is_unknown=True))
    series = in_periods(data[spec.time_id].to_numpy(), lags)
    assert series.time is not None
    if kind is not ErrorKind.PANEL_HAC:
        return Covariance(errors, series, Hac(series.time, lags))
    units = data[spec.panel_id].to_numpy()
    hac = Hac(series.time, lags, units=pd.factorize(units)[0])
    return Covariance(errors, Dependence((units,), called=(spec.panel_id,)), hac)


def _by_kind(result: Any, data: Any) -> Covariance:
    spec = result.variance_covariance.spec
    match spec.vcov_type_detail:
        case "iid":
            return Covariance(Errors(ErrorKind.CLASSICAL), Dependence())
        case "hetero" | "HC1":  # which is HC0 times n/(n − k)
            return Covariance(robust("HC1" if result.options.ssc.k_adj else "HC0"), Dependence())
        case "HC2" | "HC3":
            return Covariance(robust(spec.vcov_type_detail), Dependence())
        case "CRV1" | "CRV1 (GMM)":
            return _clustered(result, data)
        case "CRV3":
            return _clustered(result, data, "CRV3")
        case "NW":
            return _serial(result, data, ErrorKind.PANEL_HAC if spec.panel_id else ErrorKind.HAC)
        case "DK":
            return _serial(result, data, ErrorKind.DRISCOLL_KRAAY)
    raise UnsupportedModelError(
        "smreport cannot describe these standard errors, because it does not know pyfixest's "
        f'vcov {spec.vcov_type_detail!r}. Call .vcov("hetero") on the result, or cluster it.'
    )


def read_covariance(result: Any, data: Any) -> Covariance:
    """Read the covariance, with a note on any small-sample correction but the default."""
    covariance = _by_kind(result, data)
    ssc = result.options.ssc
    changed = [
        f"{option.name}={getattr(ssc, option.name)!r}"
        for option in fields(ssc)
        if getattr(ssc, option.name) != option.default
    ]
    if not changed:
        return covariance
    correction = Note(Topic.SMALL_SAMPLE_CORRECTION, (", ".join(changed),))
    return covariance._replace(notes=(*covariance.notes, correction))
