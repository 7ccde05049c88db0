"""Average predictions with variables set to values, and the effects that are their contrasts."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property, reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from smreport.errors import OptionError, UnsupportedModelError
from smreport.estimates.averagers import (
    MANY_SETTINGS,
    Average,
    Averager,
    Columns,
    LinearAverager,
    Sample,
    coefficient_places,
)
from smreport.estimates.estimates import Estimates
from smreport.estimates.fitted_rows import fitted_data, mean_and_sd, row_counts, row_weights
from smreport.estimates.identification import with_dropped_columns_traced
from smreport.formula.settings import BalancedGrid, ObservedRows, Setting
from smreport.formula.terms import Column
from smreport.formula.variables import Variable, variables, variables_with_effects
from smreport.model.capabilities import Absent, require
from smreport.model.fit import Fit
from smreport.model.parameters import Meaning
from smreport.numerics.arrays import floats, pick

ROWS_PER_STRATUM = 10_000  # on average, for stratifying to save time


class Contrast(NamedTuple):
    """A change in a variable: to a `value` from a `baseline`, or up by a `step`, or a slope."""

    variable: Variable
    value: Any = None
    baseline: Any = None
    step: float | None = None

    @property
    def is_between_values(self) -> bool:
        return self.value is not None

    @property
    def is_slope(self) -> bool:
        return self.value is None and self.step is None


class Margins:
    """Averages a fit's predictions, or `on_link` its main linear predictor, under any setting.

    The average is over the fitted rows, with their weights. If `balanced`, it is the prediction at
    the centre of a balanced grid, as in emmeans.
    """

    def __init__(
        self, fit: Fit, request: str, *, on_link: bool = False, balanced: bool = False
    ) -> None:
        self.on_link = on_link
        self.balanced = balanced
        self.outcomes: Sequence[str] = ()
        if not on_link:
            require(fit.predictions, request)
            self.outcomes = require(fit.predictor, request)().outcomes
        self.fitted = fitted_data(fit, request)
        self.fit = with_dropped_columns_traced(fit, self.fitted)

    @cached_property
    def _design(self) -> ObservedRows:
        if not self.balanced:
            return ObservedRows(self.fitted)
        centres = {}
        factors = []
        for variable in variables(self.fitted):
            if variable.levels:
                factors.append(variable)
            else:
                centres[variable], _ = mean_and_sd(self.fit, variable)
        return BalancedGrid(self.fitted, centres, factors)

    def _sample(self) -> Sample:
        matrix = self.fitted.matrix
        offset = self.fit.predictor().offset if self.fit.predictor else None
        weights = row_weights(self.fit)
        shares = weights / weights.sum()
        if not self.balanced or self.on_link:  # there the columns that are not set cancel
            return Sample(matrix, offset, shares)
        centre = floats([self._design.columns(range(matrix.shape[1]), {})])
        if offset is not None and self.fit.predictor:
            counts = row_counts(self.fit)
            if "exposure" in self.fit.predictor().shifts:  # the mean exposure, not that of its log
                offset = np.log([np.average(np.exp(offset), weights=counts)])
            else:
                offset = floats([np.average(offset, weights=counts)])
        return Sample(centre, offset, np.ones(1))

    @cached_property
    def _is_linear(self) -> bool:
        link = self.fit.predictor().mean.link if self.fit.predictor else None
        return self.on_link or (link is not None and link.name == "identity")

    @cached_property
    def _averager(self) -> Averager | LinearAverager:
        parameters = self.fit.parameters
        if not self.fit.predictor:
            assert parameters.main
            place_of = dict(enumerate(parameters.main.places.tolist()))
            return LinearAverager(parameters.values, place_of, self._sample())
        predictor = self.fit.predictor()
        if not self._is_linear:
            return Averager(predictor, parameters.values, self._sample())
        for linear, place_of in zip(
            predictor.mean.linears, coefficient_places(predictor), strict=True
        ):
            if linear.takes_offset and place_of:
                return LinearAverager(parameters.values, place_of, self._sample())
        reason = Absent("it has a linear predictor for each outcome")
        raise UnsupportedModelError(reason.refusal('scale="link"') + " Leave out scale=.")

    def _columns(self, setting: Setting, moved: Iterable[Variable]) -> Columns:
        """Return the columns that some variables enter, under a setting."""
        places = sorted({place for variable in moved for place in variable.columns})
        return dict(zip(places, self._design.columns(places, setting), strict=True))

    def means(
        self, settings: Sequence[Setting], moved: Collection[Variable] | None = None
    ) -> list[Average]:
        """Return the average prediction under each setting. All are of the same variables.

        Only the columns of those that are `moved` change, if these are given.
        """
        moved = list(settings[0]) if moved is None else moved
        by_stratum = []
        for levels, averager in self._strata(settings, moved):
            columns = (self._columns({**levels, **setting}, moved) for setting in settings)
            by_stratum.append(averager.means(columns, len(settings)))
        return [reduce(Average.plus, parts) for parts in zip(*by_stratum, strict=True)]

    def _strata(
        self, settings: Sequence[Setting], moved: Collection[Variable]
    ) -> Iterator[tuple[Setting, Averager | LinearAverager]]:
        """Split many rows by the factors that a curve's variables interact with, if that helps.

        Within each stratum, a setting moves every row's linear predictor alike, which is quick.
        """
        factors = self._interacting_factors(settings, moved)
        if not factors:
            yield {}, self._averager
            return
        assert self.fit.predictor
        matrix, offset, shares = self._sample()
        for places in product(*(range(len(factor.levels)) for factor in factors)):
            pairs = list(zip(factors, places, strict=True))
            rows = np.ones(len(matrix), bool)
            for factor, place in pairs:
                rows &= factor.level_of_row == place
            if rows.any():
                sample = Sample(matrix[rows], pick(offset, rows), shares[rows])
                averager = Averager(self.fit.predictor(), self.fit.parameters.values, sample)
                yield {factor: factor.levels[place] for factor, place in pairs}, averager

    def _interacting_factors(
        self, settings: Sequence[Setting], moved: Collection[Variable]
    ) -> list[Variable]:
        """List the factors to stratify by: none unless they are few, and all else is set."""
        if self.balanced or self._is_linear or len(settings) < MANY_SETTINGS:
            return []
        columns = [self.fitted.terms.columns[p] for variable in moved for p in variable.columns]
        codes = {factor.code for column in columns for factor in column.factors}
        codes -= {code for variable in moved for code in variable.codes}
        factors = variables(self.fitted, codes)
        strata = math.prod(len(factor.levels) for factor in factors)
        if not 0 < strata * ROWS_PER_STRATUM <= len(self.fitted.matrix):
            return []
        trial = {**{factor: factor.reference for factor in factors}, **settings[0]}
        return [] if any(map(np.ndim, self._columns(trial, moved).values())) else factors

    def effects(
        self, contrasts: Sequence[Contrast], cell: Setting, *, as_log_ratios: bool = False
    ) -> list[Average]:
        """Return each contrast's change in the average, with the variables in `cell` held."""
        effects: dict[Contrast, Average] = {}
        slopes = [contrast for contrast in contrasts if contrast.is_slope]
        if slopes:
            effects.update(zip(slopes, self._slopes(slopes, cell, as_log_ratios), strict=True))
        changes_by_variable: dict[Variable, list[Contrast]] = {}
        for contrast in contrasts:
            if not contrast.is_slope:
                changes_by_variable.setdefault(contrast.variable, []).append(contrast)
        for changes in changes_by_variable.values():
            effects.update(zip(changes, self._changes(changes, cell, as_log_ratios), strict=True))
        return [effects[contrast] for contrast in contrasts]

    def _rates(self, variable: Variable, cell: Setting) -> Columns:
        return dict(zip(variable.columns, self._design.slopes(variable, cell), strict=True))

    def _slopes(self, slopes: Sequence[Contrast], cell: Setting, of_log: bool) -> list[Average]:
        """Return the average's derivative in each variable, or that of its logarithm."""
        held = self._columns(cell, () if self.on_link else cell)
        rates = (self._rates(slope.variable, cell) for slope in slopes)
        derivatives = self._averager.derivatives(held, rates)
        if not of_log:
            return derivatives
        (mean,) = _positive(self._averager.means([held], 1))
        return [derivative.over(mean) for derivative in derivatives]

    def _ends(self, contrast: Contrast, cell: Setting) -> tuple[Any, Any]:
        """Return the variable's value after a change, and before it."""
        if contrast.step is None:
            return contrast.value, contrast.baseline
        variable = contrast.variable
        start = cell[variable] if variable in cell else self._design.start(variable)
        return start + contrast.step, start

    def _changes(self, changes: Sequence[Contrast], cell: Setting, of_log: bool) -> list[Average]:
        """Return the effects of changes in one variable, averaging just once at each value."""
        variable = changes[0].variable
        if changes[0].step is None:
            ends = [self._ends(change, cell) for change in changes]
            values = list(dict.fromkeys(value for pair in ends for value in pair))
            pairs = [(values.index(after), values.index(before)) for after, before in ends]
        else:
            (change,) = changes
            values = list(self._ends(change, cell))
            pairs = [(0, 1)]
        moved = [variable] if self.on_link else [variable, *cell]
        means = self.means([{**cell, variable: value} for value in values], moved)
        if of_log:
            means = [mean.log() for mean in _positive(means)]
        return [means[after].less(means[before]) for after, before in pairs]

    def diverges(self, contrast: Contrast, cell: Setting) -> bool:
        """Say whether a contrast moves a column whose coefficient separation sends to infinity."""
        variable = contrast.variable
        columns = self.fitted.terms.columns
        separated = [p for p in variable.columns if columns[p].name in self.fit.flaws.separated]
        if not separated:
            return False
        if contrast.is_slope:
            rates = self._rates(variable, cell)
            return any(np.any(rates[place]) for place in separated)
        after, before = (
            self._design.columns(separated, {**cell, variable: value})
            for value in self._ends(contrast, cell)
        )
        return any(np.any(new != old) for new, old in zip(after, before, strict=True))

    def estimates(
        self,
        averages: Sequence[Average],
        labels: Sequence[Column] | None = None,
        diverging: Sequence[bool] | None = None,
    ) -> list[Estimates]:
        """Return some averages as estimates: a set for each outcome of a categorical model."""
        meanings = [Meaning(f"Outcome {name}", "other", outcome=name) for name in self.outcomes]
        shape = len(averages), len(self.fit.parameters.values)
        return [
            Estimates(
                self.fit,
                labels or [Column("", ())] * len(averages),
                floats([average.value[place] for average in averages]),
                floats([average.gradient[place] for average in averages]).reshape(shape),
                np.array(diverging or np.zeros(len(averages)), bool),
                meaning,
            )
            for place, meaning in enumerate(meanings or [Meaning()])
        ]


def _positive(means: list[Average]) -> list[Average]:
    """Return means that are to be compared by their ratio, which needs them all to be positive."""
    if any((mean.value <= 0).any() for mean in means):
        raise OptionError(
            'scale="ratio" needs positive means, and this model predicts one that is not. Pass '
            'scale="difference".'
        )
    return means


def usual_contrasts(variable: Variable) -> list[Contrast]:
    """Return a number's slope, or the change to each level from the design's reference."""
    if not variable.levels:
        return [Contrast(variable)]
    return [Contrast(variable, level, variable.reference) for level in variable.contrasts]


def as_coefficients(margins: Margins, contrasts: Sequence[Contrast]) -> list[Estimates]:
    """Return some effects, named as the rows of a regression table are."""
    labels = []
    for variable, value, *_ in contrasts:
        if variable.levels:
            labels.append(variable.contrasts[value])
        else:
            labels.append(variable.label(variable.name, variable.factor))
    diverging = [margins.diverges(contrast, {}) for contrast in contrasts]
    return margins.estimates(margins.effects(contrasts, {}), labels, diverging)


def marginal_effects(fit: Fit) -> list[Estimates]:
    """Return the average marginal effects: a set for each outcome of a categorical model."""
    margins = Margins(fit, "marginal_effects")
    every = variables_with_effects(margins.fitted)
    return as_coefficients(margins, [each for one in every for each in usual_contrasts(one)])
