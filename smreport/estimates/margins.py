"""Average marginal effects of any model with a Predictor, with delta-method standard errors."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from smreport.formula.terms import Column
from smreport.formula.variables import Variable, variables
from smreport.model.capabilities import require
from smreport.model.coefficients import Coefficients
from smreport.model.fit import Fit
from smreport.model.predictor import STEP, Predictor, derivative
from smreport.numerics.arrays import Array, floats
from smreport.numerics.basis import Basis


class _Effect(NamedTuple):
    term: Column
    estimate: Array  # for each outcome
    gradient: Array  # of that, in the parameters
    moved: Sequence[int]  # the columns that it changes


class _Averages:
    """Means over the fitted rows. Arrays have an axis for outcomes last, even if there is one."""

    def __init__(self, predictor: Predictor, matrix: Array, weights: Array | None) -> None:
        self.mean, self.params, self.matrix = predictor.mean, predictor.params, matrix
        self.shares = (
            np.full(len(matrix), 1 / len(matrix)) if weights is None else weights / weights.sum()
        )
        self.predictors = self.mean.predictors(self.params, matrix, predictor.offset)
        self.outcomes = max(len(predictor.outcomes), 1)
        # For each linear predictor, the parameter that each of its columns has.
        columns, params = range(matrix.shape[1]), range(len(self.params))
        self.owners = [
            dict(zip(columns[own.columns], params[own.params], strict=True)) if own.columns else {}
            for own in self.mean.linears
        ]

    def _slopes(self, predictors: Sequence[Array]) -> Array:
        slopes = self.mean.slopes(predictors).reshape(len(predictors), -1, self.outcomes)
        return floats(slopes * self.shares[:, None])

    def _contributions(self, columns: Sequence[int], values: Sequence[Any]) -> list[Any]:
        """What these values of some columns add to each linear predictor."""
        pairs = [
            (c, value) for c, value in zip(columns, values, strict=True) if np.ndim(value) or value
        ]
        return [
            sum(value * self.params[own[c]] for c, value in pairs if c in own)
            for own in self.owners
        ]

    def _add_design(self, gradient: Array, place: int, pull: Array) -> None:
        params, columns, _ = self.mean.linears[place]
        gradient[:, params] += pull.T @ self.matrix[:, columns] if columns else pull.sum(0)[:, None]

    def _add_columns(
        self, gradient: Array, columns: Sequence[int], values: Sequence[Any], slopes: Array
    ) -> None:
        for own, pull in zip(self.owners, slopes, strict=True):
            total = pull.sum(axis=0)
            for column, value in zip(columns, values, strict=True):
                if column in own:
                    gradient[:, own[column]] += value @ pull if np.ndim(value) else value * total

    def changes(self, variable: Variable) -> Iterator[_Effect]:
        """From the reference to each other level, with every row set to that level."""
        columns, reference = variable.columns, variable.reference
        fitted = self._contributions(columns, list(self.matrix.T[columns]))
        touched = [own[column] for own in self.owners for column in columns if column in own]

        def at(values: Sequence[Any]) -> tuple[Array, Array]:
            added = zip(self.predictors, fitted, self._contributions(columns, values), strict=True)
            predictors = [linear - old + new for linear, old, new in added]
            return self.shares @ self.mean.combine(*predictors), self._slopes(predictors)

        assert reference is not None
        base, base_slopes = at(reference)
        for term, values in variable.levels:
            (level, slopes), gradient = at(values), np.zeros((self.outcomes, len(self.params)))
            for place, pull in enumerate(slopes - base_slopes):
                if pull.any():
                    self._add_design(gradient, place, pull)
            gradient[:, touched] = 0
            self._add_columns(gradient, columns, values, slopes)
            self._add_columns(gradient, columns, reference, -base_slopes)
            pairs = zip(columns, values, reference, strict=True)
            moved = [
                c
                for c, new, old in pairs
                if ((new != old).any() if np.ndim(new + old) else new != old)
            ]
            yield _Effect(term, np.atleast_1d(level - base), gradient, moved)

    def derivatives(self, found: Sequence[Variable]) -> list[_Effect]:
        """By the chain rule, so that the mean's own derivatives are found once for them all."""
        slopes, effects = self._slopes(self.predictors), []
        rates = [self._contributions(v.columns, v.levels[0][1]) for v in found]
        for (columns, ((term, values),), _), rate in zip(found, rates, strict=True):
            gradient = np.zeros((self.outcomes, len(self.params)))
            self._add_columns(gradient, columns, values, slopes)
            effects.append(_Effect(term, _along(slopes, rate).sum(axis=0), gradient, columns))
        for place, linear in enumerate(self.predictors):
            curvature = derivative(self._slopes, self.predictors, place, self._step(linear))
            for effect, rate in zip(effects, rates, strict=True):
                self._add_design(effect.gradient, place, _along(curvature, rate))
        return effects

    def _step(self, linear: Array) -> Any:
        """Relative under a power link, whose linear predictor has the response's units."""
        link = self.mean.link
        if link is None or not link.is_power:
            return 10 * STEP
        return STEP * np.where(linear == 0, 1, np.abs(linear))


def _along(slopes: Array, rates: Sequence[Any]) -> Array:
    return floats(
        sum(own * np.reshape(rate, (-1, 1)) for own, rate in zip(slopes, rates, strict=True))
    )


def _identified(predictor: Predictor, matrix: Array) -> Callable[[Array], bool]:
    """A test of whether a gradient avoids the directions that aliasing leaves open."""
    designs = [(own.params, own.columns) for own in predictor.mean.linears if own.columns]
    bases = [(params, Basis(matrix[:, columns])) for params, columns in designs]
    return lambda gradient: all(
        basis.estimable(gradient[:, own], 1e-4).all() for own, basis in bases
    )


def marginal_effects(fit: Fit, only: Collection[str] | None = None) -> list[Coefficients]:
    """A block for each outcome of a categorical model, and otherwise one."""
    weights = require(fit.predictions, "marginal_effects").weights
    predictor = require(fit.predictor, "marginal_effects")()
    fitted = predictor.fitted_data(fit.used)
    found = variables(fitted, only)
    averages = _Averages(predictor, fitted.matrix, weights)
    effects = averages.derivatives([variable for variable in found if variable.reference is None])
    effects += [e for v in found if v.reference is not None for e in averages.changes(v)]
    effects.sort(key=lambda effect: min(effect.moved, default=0))

    shape = len(effects), averages.outcomes
    estimates = floats([effect.estimate for effect in effects]).reshape(shape)
    gradients = floats([effect.gradient for effect in effects]).reshape(
        *shape, -1 if effects else len(predictor.params)
    )
    known = np.flatnonzero(gradients.any(axis=(0, 1)))  # a boundary's α may have no variance
    gradients, covariance = gradients[:, :, known], predictor.covariance[np.ix_(known, known)]
    std_errors = np.sqrt(np.sum(gradients @ covariance * gradients, axis=2))
    aliased = None
    if fit.flaws.aliased:
        is_identified = _identified(predictor, fitted.matrix)
        aliased = np.array([not is_identified(effect.gradient) for effect in effects])
    separated = [term.name in fit.flaws.separated for term in predictor.terms.columns]
    return [
        Coefficients(
            [effect.term for effect in effects],
            estimates[:, place],
            std_errors[:, place],
            fit.blocks[0].df,
            title=f"Outcome {outcome}" if predictor.outcomes else "",
            role="other" if predictor.outcomes else "main",
            outcome=outcome or None,
            aliased=aliased,
            diverging=np.array([any(separated[c] for c in effect.moved) for effect in effects]),
        )
        for place, outcome in enumerate(predictor.outcomes or [""])
    ]
