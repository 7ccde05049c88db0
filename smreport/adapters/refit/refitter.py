"""Fits a statsmodels model again from plain arrays, once it has shown that it can."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from smreport.adapters.refit.folds import RefittedFolds
from smreport.adapters.refit.quiet import quietly
from smreport.adapters.statsmodels import covariance
from smreport.adapters.statsmodels.source import Reader, Source, has_converged
from smreport.errors import UnsoundFitError, UnsupportedModelError
from smreport.estimates.estimates import coefficients
from smreport.formula.rows import Rows
from smreport.formula.terms import Column, Terms
from smreport.model.capabilities import require
from smreport.model.fit import Fit
from smreport.model.folds import Folds
from smreport.numerics.arrays import Array, Index, Mask, floats
from smreport.numerics.basis import Basis


@dataclass(frozen=True, eq=False)
class ModelRefitter:
    """`arrays` are the constructor's arguments that have a value for each row.

    `start` has the user's estimates in blocks, each with the name of its design or with None.
    """

    model: type
    read: Reader
    arrays: Mapping[str, Any]
    options: Mapping[str, Any] = field(default_factory=dict)
    fit_options: dict[str, Any] = field(default_factory=dict)
    start: Sequence[tuple[str | None, Array]] = ()
    labels: Mapping[str, list[str]] = field(default_factory=dict)
    tolerance: ClassVar[float] = 0.05  # in standard errors; a fifth of it for those errors

    @classmethod
    def of(cls, source: Source, read: Reader, per_row: Mapping[str, Any], **fields: Any) -> Self:
        arrays = {"endog": source.y, "exog": source.matrix, **per_row}
        return cls(type(source.model), read, arrays, labels=source.labels, **fields)

    @property
    def params(self) -> Array:
        return np.concatenate([block for _, block in self.start])

    def on_rows(self, rows: Index, frequency: Array | None = None) -> Self:
        given = {**self.arrays, **({} if frequency is None else {"freq_weights": frequency})}
        arrays = {name: values[rows] for name, values in given.items()}
        return replace(self, arrays=arrays, fit_options=covariance.on_rows(self.fit_options, rows))

    def with_designs(self, **designs: Array) -> Self:
        """The start moves to the nearest linear predictor that the new columns can make."""
        start = [
            (name, Basis(designs[name]).solve(floats(self.arrays[name]) @ block))
            if name in designs and name
            else (name, block)
            for name, block in self.start
        ]
        return replace(self, arrays={**self.arrays, **designs}, start=start)

    def build(self, **named: Any) -> Any:
        """Families and working correlations keep state, so each model gets its own."""
        arrays = {**self.arrays, "exog": floats(self.arrays["exog"]), **named}
        return self.model(**arrays, **deepcopy(self.options))

    def solve(self, model: Any) -> Any:
        start = {"start_params": self.params} if self.start else {}
        return model.fit(**self.fit_options, **start)

    def succeeded(self, raw: Any) -> bool:
        return has_converged(raw)

    def estimate(self, rows: Index) -> Array | None:
        """The parameters from these rows, or None if the fit failed."""
        fewer = self.on_rows(rows)
        matrix = floats(fewer.arrays["exog"])
        columns, params = Basis(matrix).independent, np.zeros(matrix.shape[1])
        fewer = fewer.with_designs(exog=matrix[:, columns])
        try:
            with quietly():
                result = fewer.solve(fewer.build())
        except np.linalg.LinAlgError, ValueError:
            return None  # reported as a fold that failed
        if result is None or not self.succeeded(result._results):
            return None
        params[columns] = result.params
        return params

    def folds(self, fit: Fit) -> Folds:
        predictor = require(fit.predictor, "Cross-validation")()
        folds = RefittedFolds.of(self.estimate, predictor, fit.required_predictions.observed)
        again = self.estimate(np.arange(len(folds.matrix)))
        if again is None:
            raise _not_reproduced(fit)
        for own, columns, _ in predictor.mean.linears:
            if columns is not None and not fit.flaws.separated:
                part = folds.matrix[:, columns]
                gaps = part @ (again[own] - predictor.params[own])
                variance = np.einsum("ij,ij->i", part @ fit.parameters.covariance[own, own], part)
                rounding = 1e-12 * np.mean((part @ again[own]) ** 2)
                if np.mean(gaps**2) > self.tolerance**2 * np.mean(variance) + rounding:
                    raise _not_reproduced(fit)
        return folds

    def fitted(self, fit: Fit, terms: Terms, rows: Rows) -> Fit:
        """A real result with the user's names, read just as theirs was."""
        names, y = [term.name for term in terms.columns], self.arrays["endog"]
        exog = pd.DataFrame(floats(self.arrays["exog"]), rows.index, names)
        endog = pd.Series(y, rows.index, name=fit.response) if y.ndim == 1 else y
        try:
            with quietly():
                result = self.solve(self.build(endog=endog, exog=exog if names else None))
        except (np.linalg.LinAlgError, ValueError) as error:
            raise UnsoundFitError(
                f"The model cannot be fitted again on these rows and terms ({error}). Prepare "
                "the data yourself, and fit it to them."
            ) from error
        source = Source(result)
        source.names, source.terms, source.rows = names, terms, rows
        source.response, source.labels = (fit.response, None), dict(self.labels)
        found = self.read(source)
        return replace(
            found,
            specification=fit.specification,
            result=result,
            predictor=_with_response(found.predictor, fit)
            if found.predictor and fit.predictor
            else found.predictor,
        )

    def on_columns(self, columns: Sequence[Column], kept: Mask) -> Fit:
        matrix = floats(self.arrays["exog"])[:, kept]
        nameless = Fit(estimator="", response="y", coefficients=list)
        return self.with_designs(exog=matrix).fitted(
            nameless, Terms(columns).only(kept), Rows(len(matrix))
        )

    def refit(
        self,
        fit: Fit,
        rows: Rows | None = None,
        design: tuple[Terms, Array] | None = None,
        response: Array | None = None,
        *,
        is_trusted: bool = False,
    ) -> Fit:
        terms = require(fit.predictor, "Refitting")().main_terms
        if not (
            is_trusted or _same_numbers(fit, self.fitted(fit, terms, fit.used), self.tolerance)
        ):
            raise _not_reproduced(fit)
        changed = (
            self if response is None else replace(self, arrays={**self.arrays, "endog": response})
        )
        if design is not None:
            terms, changed = design[0], changed.with_designs(exog=design[1])
        if rows is not None:
            changed = changed.on_rows(np.searchsorted(fit.used.positions, rows.positions))
            present = changed.arrays["exog"].any(axis=0)  # a level may have gone
            if not present.all():
                terms = terms.only(present)
                changed = changed.with_designs(exog=floats(changed.arrays["exog"])[:, present])
        return changed.fitted(fit, terms, rows or fit.used)


def _with_response(build: Callable[[], Any], fit: Fit) -> Callable[[], Any]:
    return lambda: replace(build(), response=require(fit.predictor, "data=")().response)


def _same_numbers(fit: Fit, again: Fit, tolerance: float) -> bool:
    """Say whether a refit gives the same coefficients and standard errors."""
    for first, second in zip(coefficients(fit), coefficients(again), strict=True):
        moved = np.abs(second.values - first.values) > tolerance * first.std_errors
        spread = np.abs(second.std_errors / first.std_errors - 1) > tolerance / 5
        if first.meaning.role != "extras" and (moved | spread)[~first.diverging].any():
            return False
    return True


def _not_reproduced(fit: Fit) -> UnsupportedModelError:
    cause = "an option of fit() that the result does not record, or a constraint, may be the cause"
    return UnsupportedModelError(
        f"This {fit.estimator} model cannot be refitted, because a refit on all its rows does not "
        f"reproduce its numbers: {cause if fit.flaws.converged else 'it did not converge'}. "
        "Fit it to the rows or folds that you need yourself."
    )
