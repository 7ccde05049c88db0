"""The variables to describe: a fit's, on the rows and weights that it used, or a frame's."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from smreport.descriptives.follow_up import FollowUp
from smreport.descriptives.statistics import Weights
from smreport.errors import DataError
from smreport.formula.fitted_data import FittedData
from smreport.formula.rows import Dropped, FrameColumns, Rows, column_names
from smreport.formula.terms import as_numbers
from smreport.model.capabilities import require
from smreport.model.dependence import Dependence
from smreport.model.fit import Fit
from smreport.model.predictor import Predictor
from smreport.numerics.arrays import Array, Index, floats, weighted


class Sample(NamedTuple):
    """The variables to describe, on the rows that were used.

    `factors` names the numbers that stand for categories. Where a binomial's rows were split into
    successes and failures, `split_from` has the place among `rows` that each came from.
    Those in `only_if_named` are not described by default.
    """

    columns: dict[str, pd.Series]
    rows: Rows
    weights: Weights
    factors: frozenset[str] = frozenset()
    split_from: Index | None = None
    only_if_named: frozenset[str] = frozenset()
    clusters: Index | None = None  # a code for each row
    cluster_variable: str | None = None
    follow_up: FollowUp | None = None

    @property
    def size(self) -> int:
        """The number of values in each column."""
        return len(self.rows.positions if self.split_from is None else self.split_from)

    def column(self, given: Any, what: str) -> pd.Series:
        """Return a column by name, or the user's own values, in step with `columns`."""
        if isinstance(given, str) and given in self.columns:
            return self.columns[given]
        values = self.rows.column(given, what)
        source = FrameColumns(self.rows.frame)[given] if isinstance(given, str) else given
        dtype = source.dtype if isinstance(source, pd.Series) else None  # orders the categories
        return _rows_of(pd.Series(values, dtype=dtype), self.split_from)


def _rows_of(values: Any, positions: Index | None) -> pd.Series:
    return pd.Series(values) if positions is None else pd.Series(values).iloc[positions]


def of_frame(frame: Any, weights: Any) -> Sample:
    """Return a data frame's columns, less the column of weights and any rows of weight zero."""
    names = list(column_names(frame))
    has_repeated_names = len(set(map(str, names))) < len(names)
    if len(frame) == 0 or has_repeated_names:
        raise DataError(
            "The data frame needs at least one row, and a different name for each column."
        )
    rows = Rows(len(frame), labels=getattr(frame, "index", None), frame=frame)
    precision = None
    if weights is not None:
        precision = as_numbers(rows.column(weights, "weights"), "weights")
        if not (np.isfinite(precision).all() and precision.min() >= 0 and precision.any()):
            raise DataError("weights must be finite, not negative, and not all zero.")
        rows = rows.keep(precision > 0, Dropped.WEIGHTLESS)
        precision = precision[precision > 0]
    if isinstance(weights, str):
        names.remove(weights)
    columns = {str(name): _rows_of(frame[name], rows.used) for name in names}
    return Sample(columns, rows, Weights(precision=precision))


def of_fit(fit: Fit) -> Sample:
    """Return a fit's response and predictors as they are in its data, before any transform."""
    predictor = require(fit.predictor, "describe")()
    fitted = predictor.fitted_data(fit.used)
    columns = _response(fit, predictor, fitted)
    predictors, factors = _predictors(predictor, fitted)
    if predictor.outcomes:
        factors.add(fit.response)
    observations = fit.observations
    weights = Weights(observations.frequency, observations.precision)
    sample = Sample(columns | predictors, fit.used, weights, frozenset(factors))
    if follow_up := FollowUp.of(fit):
        # The mean of censored times estimates nothing, so the follow-up takes their place.
        response = frozenset(columns.keys() - predictors.keys())
        sample = sample._replace(follow_up=follow_up, only_if_named=response)
    if fit.dependence.clusters:
        sample = _with_clusters(sample, fit.dependence)
    if observations.trials is None:
        return sample
    trials = weighted(observations.trials, observations.frequency)
    return _split_trials(sample, fit.response, observations.observed, trials)


def _with_clusters(sample: Sample, dependence: Dependence) -> Sample:
    """Add the clusters of the first way in which the rows are grouped."""
    codes, _ = pd.factorize(dependence.clusters[0])
    return sample._replace(clusters=codes, cluster_variable=dependence.names(sample.rows)[0])


def _response(fit: Fit, predictor: Predictor, fitted: FittedData) -> dict[str, pd.Series]:
    """Return the response from the data if it is a transform or a label, or else as fitted."""
    specification = fit.specification
    observed = fit.observations.observed
    if specification.durations is not None:
        is_taken = "Event" in (fit.response, *predictor.terms.all_variables)
        event = "Event (outcome)" if is_taken else "Event"
        return {fit.response: pd.Series(specification.durations), event: pd.Series(observed)}
    is_recoded = fit.response_is_code or specification.event or predictor.outcomes
    if specification.formula and is_recoded and fit.observations.trials is None:
        return _response_variables(predictor, fitted, observed)
    if predictor.outcomes:
        outcomes = pd.Categorical.from_codes(observed.astype(np.intp), predictor.outcomes)
        return {fit.response: pd.Series(outcomes)}
    return {fit.response: pd.Series(observed)}


def _response_variables(
    predictor: Predictor, fitted: FittedData, observed: Array
) -> dict[str, pd.Series]:
    """Return the variables on the left of the formula, if they still give the fitted response."""
    response = predictor.response()
    variables = {name: fitted.variable(name) for name in response.variables}
    rebuilt = response.read(variables, fitted.positions)
    if rebuilt.ndim > 1:
        rebuilt = rebuilt[:, 0]
    if not np.allclose(rebuilt, observed):
        raise DataError(
            "The data frame no longer gives the model's response, so it was changed after "
            "fitting. Fit the model again."
        )
    return {name: _rows_of(values, fitted.positions) for name, values in variables.items()}


def _predictors(predictor: Predictor, fitted: FittedData) -> tuple[dict[str, pd.Series], set[str]]:
    """Return the predictors in the formula's order, and the names of those fitted as factors."""
    terms = predictor.terms

    def position_in_formula(code: str) -> Any:
        first_column = fitted.columns[code][0]
        return terms.columns[first_column].position

    columns = {}
    factors = set()
    for code in sorted(fitted.factors, key=position_in_formula):
        factor = fitted.first(code)
        if not (factor.is_expression or factor.is_categorical or factor.part):
            columns[code] = pd.Series(floats(fitted.parts(code)[""]))  # a plain number
            continue
        fitted.python(code)  # checks that the data still give this factor
        names = terms.variables[code]
        for name in names:
            columns[name] = _rows_of(fitted.variable(name), fitted.positions)
        levels = terms.expressions[code].levels
        if levels is None or len(names) != 1:
            continue
        (name,) = names
        if columns[name].isin(list(levels)).all():  # true of C(x), and not of C(x > 2)
            factors.add(name)
            columns[name] = pd.Series(pd.Categorical(columns[name], list(levels)))
    return columns, factors


def _split_trials(sample: Sample, response: str, proportions: Array, trials: Array) -> Sample:
    """Split each binomial row into its successes and its failures, weighted by their counts.

    The response is then 0 or 1, and has the statistics of data with a row for each trial.
    """
    successes = proportions * trials
    counts = np.concatenate([successes, trials - successes])
    occurs = counts > 0
    split_from = np.tile(np.arange(len(trials)), 2)[occurs]
    columns = {name: values.iloc[split_from] for name, values in sample.columns.items()}
    columns[response] = pd.Series(np.repeat([1.0, 0.0], len(trials))[occurs])
    clusters = None if sample.clusters is None else sample.clusters[split_from]
    weights = Weights(counts[occurs])
    return sample._replace(
        columns=columns, weights=weights, split_from=split_from, clusters=clusters
    )
