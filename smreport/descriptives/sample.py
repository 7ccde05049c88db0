"""The variables to describe: a fit's, on the rows and weights that it used, or a frame's."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from smreport.descriptives.statistics import Weights
from smreport.errors import DataError
from smreport.formula.fitted_data import FittedData
from smreport.formula.rows import Dropped, FrameColumns, Rows, column_names
from smreport.formula.terms import as_numbers
from smreport.model.capabilities import require
from smreport.model.fit import Fit
from smreport.model.predictor import Predictor
from smreport.numerics.arrays import Index, floats, times


class Sample(NamedTuple):
    """`columns` have only the rows used. `factors` are the numbers that stand for categories."""

    columns: dict[str, pd.Series]
    rows: Rows
    weights: Weights
    factors: frozenset[str] = frozenset()

    def column(self, given: Any, what: str) -> pd.Series:
        """By name, keeping the order of its categories, or from the user's own values."""
        if isinstance(given, str) and given in self.columns:
            return self.columns[given]
        values = self.rows.column(given, what)
        source = FrameColumns(self.rows.frame)[given] if isinstance(given, str) else given
        return pd.Series(values, dtype=source.dtype if isinstance(source, pd.Series) else None)


def _rows_of(values: Any, positions: Index | None) -> pd.Series:
    return pd.Series(values) if positions is None else pd.Series(values).iloc[positions]


def of_frame(frame: Any, weights: Any) -> Sample:
    names = list(column_names(frame))
    if not len(frame) or len(set(map(str, names))) < len(names):
        raise DataError(
            "The data frame needs at least one row, and a different name for each column."
        )
    rows, precision = Rows(len(frame), None, getattr(frame, "index", None), frame), None
    if weights is not None:
        precision = as_numbers(rows.column(weights, "weights"), "weights")
        if not (np.isfinite(precision).all() and precision.min() >= 0 and precision.any()):
            raise DataError("weights must be finite, not negative, and not all zero.")
        rows, precision = rows.keep(precision > 0, Dropped.WEIGHTLESS), precision[precision > 0]
    kept = (name for name in names if not (isinstance(weights, str) and name == weights))
    columns = {str(name): _rows_of(frame[name], rows.used) for name in kept}
    return Sample(columns, rows, Weights(precision=precision))


def _response(fit: Fit, predictor: Predictor, fitted: FittedData) -> dict[str, pd.Series]:
    """From the data where it is a transform or a label, and otherwise as it was fitted."""
    p, response = fit.observations, predictor.response()
    if (durations := fit.specification.durations) is not None:
        return {fit.response: pd.Series(durations), "Event": pd.Series(p.observed)}
    is_coded = fit.response_is_code or fit.specification.event or predictor.outcomes
    if not (fit.specification.formula and is_coded and p.trials is None):
        codes = p.observed.astype(np.intp) if predictor.outcomes else None
        values = (
            p.observed if codes is None else pd.Categorical.from_codes(codes, predictor.outcomes)
        )
        return {fit.response: pd.Series(values)}
    data = {name: fitted.variable(name) for name in response.variables}
    coded = response.read(data, fitted.positions)
    if not np.allclose(coded if coded.ndim == 1 else coded[:, 0], p.observed):
        raise DataError(
            "The data frame no longer gives the model's response, so it was changed after "
            "fitting. Fit the model again."
        )
    return {name: _rows_of(values, fitted.positions) for name, values in data.items()}


def of_fit(fit: Fit) -> Sample:
    predictor, p = require(fit.predictor, "describe")(), fit.observations
    fitted, terms = predictor.fitted_data(fit.used), predictor.terms
    columns, factors = _response(fit, predictor, fitted), set(predictor.outcomes and [fit.response])
    for code in sorted(fitted.factors, key=lambda c: terms.columns[fitted.columns[c][0]].position):
        factor, names = fitted.first(code), terms.variables[code]
        if not (factor.is_expression or factor.is_categorical or factor.part):
            columns[code] = pd.Series(floats(fitted.parts(code)[""]))
            continue
        fitted.python(code)  # checks that the data still give this factor
        columns |= {name: _rows_of(fitted.variable(name), fitted.positions) for name in names}
        levels = terms.expressions[code].levels
        if levels is not None and len(names) == 1 and columns[names[0]].isin(list(levels)).all():
            factors.add(names[0])
            columns[names[0]] = pd.Series(pd.Categorical(columns[names[0]], list(levels)))
    precision = p.precision if p.trials is None else None
    weights = Weights(times(p.frequency, p.trials), precision)
    return Sample(columns, fit.used, weights, frozenset(factors))
