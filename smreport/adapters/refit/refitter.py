"""Fits a statsmodels model again from plain arrays, once it has shown that it can."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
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
from smreport.model.predictor import Predictor
from smreport.numerics.arrays import Array, Index, floats
from smreport.numerics.basis import Basis

STD_ERROR_SHARE = 1 / 5  # of a refitter's tolerance, by which a standard error may change
ROUNDING_OF_SQUARES = 1e-12  # of a linear predictor's mean square


@dataclass(frozen=True, eq=False)
class ModelRefitter:
    """Refits a model by calling its class again, and `read`s the result.

    `arrays` are the constructor's arguments that have a value for each row, and `options` are the
    others. `start` has the user's estimates in blocks, each with the name of its design or None.
    """

    model: type
    read: Reader
    arrays: Mapping[str, Any]
    options: Mapping[str, Any] = field(default_factory=dict)
    fit_options: dict[str, Any] = field(default_factory=dict)
    start: Sequence[tuple[str | None, Array]] = ()
    labels: Mapping[str, list[str]] = field(default_factory=dict)
    tolerance: ClassVar[float] = 0.05  # standard errors, by which a refit may move an estimate

    @classmethod
    def of(cls, source: Source, read: Reader, per_row: Mapping[str, Any], **fields: Any) -> Self:
        arrays = {"endog": source.y, "exog": source.matrix, **per_row}
        return cls(type(source.model), read, arrays, labels=source.labels, **fields)

    @property
    def params(self) -> Array:
        return np.concatenate([block for _, block in self.start])

    def on_rows(self, rows: Index, frequency: Array | None = None) -> Self:
        """Keep only these rows. `frequency` has new frequency weights for all the rows."""
        arrays = {name: values[rows] for name, values in self.arrays.items()}
        if frequency is not None:
            arrays["freq_weights"] = frequency[rows]
        return replace(self, arrays=arrays, fit_options=covariance.on_rows(self.fit_options, rows))

    def with_designs(self, **designs: Array) -> Self:
        """Change the columns, and start at the nearest linear predictor that they can make."""
        start: list[tuple[str | None, Array]] = []
        for name, block in self.start:
            if name is not None and name in designs:
                linear = floats(self.arrays[name]) @ block
                start.append((name, Basis(designs[name]).solve(linear)))
            else:
                start.append((name, block))
        return replace(self, arrays={**self.arrays, **designs}, start=start)

    def build(self, **named: Any) -> Any:
        """Construct the model. Families and working correlations keep state, so they are copied."""
        arrays = {**self.arrays, "exog": floats(self.arrays["exog"]), **named}
        return self.model(**arrays, **deepcopy(self.options))

    def solve(self, model: Any) -> Any:
        """Fit a constructed model, and return statsmodels' result."""
        if self.start:
            return model.fit(**self.fit_options, start_params=self.params)
        return model.fit(**self.fit_options)

    def succeeded(self, raw: Any) -> bool:
        return has_converged(raw)

    def estimate(self, rows: Index) -> Array | None:
        """Return the parameters from these rows, or None if the fit failed.

        A column that the rows leave redundant gets a coefficient of zero.
        """
        subset = self.on_rows(rows)
        matrix = floats(subset.arrays["exog"])
        independent = Basis(matrix).independent
        subset = subset.with_designs(exog=matrix[:, independent])
        try:
            with quietly():
                result = subset.solve(subset.build())
        except np.linalg.LinAlgError, ValueError:
            return None  # reported as a fold that failed
        if result is None or not self.succeeded(result._results):
            return None
        params = np.zeros(matrix.shape[1])
        params[independent] = result.params
        return params

    def folds(self, fit: Fit) -> Folds:
        """Return folds that are refitted one by one, once all the rows have reproduced `fit`."""
        predictor = require(fit.predictor, "Cross-validation")()
        folds = RefittedFolds.of(self.estimate, predictor, fit.required_predictions.observed)
        params = self.estimate(np.arange(len(folds.matrix)))
        if params is None:
            raise _not_reproduced(fit)
        if not fit.flaws.separated and self._moves_predictions(
            fit, predictor, folds.matrix, params
        ):
            raise _not_reproduced(fit)
        return folds

    def _moves_predictions(
        self, fit: Fit, predictor: Predictor, matrix: Array, params: Array
    ) -> bool:
        """Say whether `params` move a linear predictor by more than the tolerance, on average."""
        for places, columns, _ in predictor.mean.linears:
            if columns is None:
                continue
            design = matrix[:, columns]
            shifts = design @ (params[places] - predictor.params[places])
            block = fit.parameters.covariance[places, places]
            variances = np.einsum("ij,ij->i", design @ block, design)
            rounding = ROUNDING_OF_SQUARES * np.mean((design @ params[places]) ** 2)
            if np.mean(shifts**2) > self.tolerance**2 * np.mean(variances) + rounding:
                return True
        return False

    def fitted(self, fit: Fit, terms: Terms, rows: Rows) -> Fit:
        """Fit the model under the user's names, and read it just as their result was read."""
        names = [column.name for column in terms.columns]
        exog = pd.DataFrame(floats(self.arrays["exog"]), rows.index, names)
        endog = self.arrays["endog"]
        if endog.ndim == 1:
            endog = pd.Series(endog, rows.index, name=fit.response)
        try:
            with quietly():
                result = self.solve(self.build(endog=endog, exog=exog if names else None))
        except (np.linalg.LinAlgError, ValueError) as error:
            raise UnsoundFitError(
                f"The model cannot be fitted again on these rows and terms ({error}). Prepare "
                "the data yourself, and fit it to them."
            ) from error
        source = Source(result)
        source.names = names
        source.terms = terms
        source.rows = rows
        source.response = (fit.response, None)
        source.labels = dict(self.labels)
        refitted = self.read(source)
        predictor = refitted.predictor
        if predictor and fit.predictor:
            predictor = partial(_with_response, predictor, fit.predictor)
        return replace(
            refitted, specification=fit.specification, result=result, predictor=predictor
        )

    def on_columns(self, columns: Sequence[Column], weights: Array) -> Fit:
        """Refit on these columns, which are the design's multiplied by `weights`.

        It skips the reproduction check, so it can run in another process.
        """
        matrix = floats(self.arrays["exog"]) @ weights
        nameless = Fit(estimator="", response="y", coefficients=list)
        return self.with_designs(exog=matrix).fitted(nameless, Terms(columns), Rows(len(matrix)))

    def refit(
        self,
        fit: Fit,
        rows: Rows | None = None,
        design: tuple[Terms, Array] | None = None,
        response: Array | None = None,
        *,
        is_trusted: bool = False,
    ) -> Fit:
        """Change the rows, columns or response. Unless it `is_trusted`, reproduce `fit` first."""
        terms = require(fit.predictor, "Refitting")().main_terms
        if not is_trusted:
            unchanged = self.fitted(fit, terms, fit.used)
            if not _same_numbers(fit, unchanged, self.tolerance):
                raise _not_reproduced(fit)
        changed = self
        if response is not None:
            changed = replace(changed, arrays={**changed.arrays, "endog": response})
        if design is not None:
            terms, matrix = design
            changed = changed.with_designs(exog=matrix)
        if rows is not None:
            changed = changed.on_rows(np.searchsorted(fit.used.positions, rows.positions))
            present = changed.arrays["exog"].any(axis=0)  # a level may have gone
            if not present.all():
                terms = terms.only(present)
                changed = changed.with_designs(exog=floats(changed.arrays["exog"])[:, present])
        return changed.fitted(fit, terms, rows or fit.used)


def _with_response(
    refitted: Callable[[], Predictor], original: Callable[[], Predictor]
) -> Predictor:
    """Let a refit, which has no formula, read the response from new data as the original does."""
    return replace(refitted(), response=original().response)


def _same_numbers(fit: Fit, refitted: Fit, tolerance: float) -> bool:
    """Say whether a refit gives the same coefficients and standard errors."""
    for before, after in zip(coefficients(fit), coefficients(refitted), strict=True):
        if before.meaning.role == "extras":
            continue
        value_moved = np.abs(after.values - before.values) > tolerance * before.std_errors
        error_moved = np.abs(after.std_errors / before.std_errors - 1) > tolerance * STD_ERROR_SHARE
        if (value_moved | error_moved)[~before.diverging].any():
            return False
    return True


def _not_reproduced(fit: Fit) -> UnsupportedModelError:
    cause = "an option of fit() that the result does not record, or a constraint, may be the cause"
    if not fit.flaws.converged:
        cause = "it did not converge"
    return UnsupportedModelError(
        f"This {fit.estimator} model cannot be refitted, because a refit on all its rows does not "
        f"reproduce its numbers: {cause}. Fit it to the rows or folds that you need yourself."
    )
