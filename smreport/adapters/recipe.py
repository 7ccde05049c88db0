"""How to fit a statsmodels model again on some of its rows, from plain arrays."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import linalg

from smreport.adapters.quiet import quietly
from smreport.adapters.source import Reader, Source, has_converged
from smreport.core.arrays import Array, Index, all_but, floats
from smreport.core.basis import Basis
from smreport.core.fit import Fit
from smreport.errors import UnsoundFitError

# The mean, or the probabilities, from a bare result, a design and per-row arguments.
Predictor = Callable[[Any, Array, Mapping[str, Any]], Array]

NEGLIGIBLE_CHI2 = 0.1


def at_maximum(raw: Any) -> bool:
    """L-BFGS reports success when it stalls, so look for a higher likelihood one step uphill."""
    if "results_count" in vars(raw):
        return all(at_maximum(part._results) for part in (raw.results_zero, raw.results_count))
    params, inverse = floats(raw.params).ravel(order="F"), raw.normalized_cov_params
    with quietly():
        value = raw.model.loglike(params)
        if not (has_converged(raw) and np.isfinite(value)):
            return False
        score = raw.model.score(params)
        uphill = score if inverse is None or not score @ inverse @ score > 0 else inverse @ score
        if not score @ uphill > NEGLIGIBLE_CHI2:
            return True
        nearby = params + uphill * NEGLIGIBLE_CHI2 / (score @ uphill)
        return not 2 * (raw.model.loglike(nearby) - value) > NEGLIGIBLE_CHI2


@dataclass(frozen=True, eq=False)
class Recipe:
    model: type
    endog: Any
    exog: Any
    per_row: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    fit_options: Mapping[str, Any] = field(default_factory=dict)
    start: Array | None = None

    def fit(self, rows: Any = slice(None), columns: Any = slice(None), **more: Any) -> Any:
        exog = None if self.exog is None else floats(self.exog[rows])[:, columns]
        per_row = {name: values[rows] for name, values in self.per_row.items()}
        options = dict(self.fit_options)
        if self.start is not None and exog is not None and exog.shape[1] == self.exog.shape[1]:
            options["start_params"] = self.start.copy()
        with quietly():
            # Families and working correlations keep state, so each fit gets its own.
            model = self.model(self.endog[rows], exog, **per_row, **deepcopy(self.options))
            return model.fit(**(options | more))._results

    def maximise(self, rows: Any = slice(None), columns: Any = slice(None)) -> Any:
        """For likelihood fits: BFGS, which forgives a poor start, finished off by Newton steps."""
        if "disp" not in self.fit_options:
            return self.fit(rows, columns)
        rough = self.fit(rows, columns, method="bfgs")
        if not has_converged(rough) and self.fit_options["method"] != "bfgs":
            own = self.fit(rows, columns)  # BFGS can step to a negative α and stop there
            rough = own if at_maximum(own) else rough
        if self.start is None:
            return rough
        start = np.ravel(rough.params, order="F")
        fine = self.fit(rows, columns, method="newton", maxiter=8, start_params=start)
        with quietly():
            better = has_converged(fine) and fine.llf >= rough.llf - 1e-9
        return fine if better else rough

    def null(self, *dropped: str) -> "Recipe":
        per_row = {name: values for name, values in self.per_row.items() if name not in dropped}
        return replace(self, exog=np.ones((len(self.endog), 1)), per_row=per_row, start=None)


def optimiser_options(source: Source) -> dict[str, Any]:
    settings = vars(source.raw).get("mle_settings", {})
    return {
        "method": settings.get("optimizer", "bfgs"),
        "maxiter": max(settings.get("maxiter", 0), 500),
        "disp": False,
    }


def _covariance_options(source: Source, rows: Index) -> dict[str, Any]:
    raw = source.raw
    if getattr(raw, "cov_type", "nonrobust") == "nonrobust":
        return {"use_t": raw.use_t} if "cov_kwds" in vars(raw) else {}
    kept = ("maxlags", "weights_func", "use_correction", "scale", "scaling_factor")
    given = {name: value for name, value in raw.cov_kwds.items() if value is not None}
    options = {name: given[name] for name in kept if name in given}
    options |= {name: np.asarray(given[name])[rows] for name in ("groups", "time") if name in given}
    if "groups" in given or "time" in given:
        options["df_correction"] = given["adjust_df"]
    return {"cov_type": raw.cov_type, "cov_kwds": options, "use_t": raw.use_t}


def refit(source: Source, recipe: Recipe, reader: Reader, rows: Index) -> Fit:
    """The same model on fewer rows, with the same names and error type."""
    columns = np.asarray(source.matrix[rows].any(axis=0))  # a level may have gone
    try:
        own = "cov_type" in recipe.fit_options
        result = recipe.fit(rows, columns, **({} if own else _covariance_options(source, rows)))
    except (np.linalg.LinAlgError, ValueError) as error:
        raise UnsoundFitError(
            f"The model cannot be refitted on the shared rows ({error}). Drop the incomplete "
            "rows from the data yourself, and fit every model to what is left."
        ) from error
    smaller = Source(result)
    smaller.rows = source.rows.keep(rows, "that another model lacks")
    smaller.terms = [term for term, kept in zip(source.terms, columns, strict=True) if kept]
    smaller.names = [term.name for term in smaller.terms]
    smaller.response, smaller.formula = source.response, source.formula
    smaller.labels = source.labels
    limits = "it was refitted for common_sample=True; fit it to the shared rows yourself"
    return replace(reader(smaller), score=None, limits=limits)


@dataclass(frozen=True, eq=False)
class RecipeFolds:
    recipe: Recipe
    predictor: Predictor
    categories: int = 0

    def predict(self, held: Index, test: Index) -> Array | None:
        recipe, train = self.recipe, all_but(held, len(self.recipe.endog))
        if self.categories and len(np.unique(recipe.endog[train])) < self.categories:
            return None
        basis = Basis(recipe.exog[train])
        pivots = linalg.qr(basis.coordinates / basis.norms, pivoting=True)[-1]
        columns = np.sort(pivots[: basis.rank])
        try:
            result = recipe.maximise(train, columns)
        except np.linalg.LinAlgError:
            return None  # reported as a fold that failed
        if not (has_converged(result) and np.isfinite(result.params).all()):
            return None
        per_row = {name: values[test] for name, values in recipe.per_row.items()}
        predicted = self.predictor(result, floats(recipe.exog[test])[:, columns], per_row)
        predicted[~basis.estimable(recipe.exog[test])] = np.nan
        return predicted


def linear_predictor(params: Array, matrix: Array, per_row: Mapping[str, Any]) -> Array:
    linear = matrix @ params[: matrix.shape[1]] + per_row.get("offset", 0)
    return floats(linear + np.log(per_row.get("exposure", 1)))


def linear_mean(raw: Any, matrix: Array, per_row: Mapping[str, Any]) -> Array:
    return linear_predictor(floats(raw.params), matrix, per_row)


def log_linear_mean(raw: Any, matrix: Array, per_row: Mapping[str, Any]) -> Array:
    return np.exp(linear_mean(raw, matrix, per_row))
