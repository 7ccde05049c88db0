"""Builds the Fit of a model with several equations, using statsmodels' own likelihood."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import accumulate
from typing import Any

import numpy as np

from smreport.adapters.builders.equation_residuals import Predictors
from smreport.adapters.builders.second_design import joined
from smreport.adapters.refit.ascent import LikelihoodRefitter, at_maximum, diverging_slopes
from smreport.adapters.refit.quiet import quietly
from smreport.adapters.statsmodels.covariance import covariance_options
from smreport.adapters.statsmodels.source import Reader, Source, data_changed
from smreport.formula.column_names import column_named
from smreport.likelihoods.means import Counts
from smreport.model import parameters
from smreport.model.capabilities import CountErrors, Likelihood
from smreport.model.fit import Fit, Flaws
from smreport.model.link import Link
from smreport.model.parameters import Aliasing, Meaning, Parameters, Ratio, Role, places_of
from smreport.model.predictions import Outcome, Predictions
from smreport.model.predictor import Linear, Mean, Predictor, Response
from smreport.numerics.arrays import Array, Matrix, floats, is_whole, product
from smreport.numerics.basis import Basis
from smreport.residuals.likelihood import LikelihoodResiduals


@dataclass(frozen=True)
class Equation:
    """The next few parameters: those of the constructor's argument `design`, or lone ones.

    Only the main design, "exog", needs no `names`.
    """

    title: str = ""
    design: str | None = "exog"
    names: Sequence[str] = ()
    ratio: Ratio | None = None
    role: Role = "main"
    in_mean: bool = True
    floor: float = -np.inf


@dataclass(frozen=True, kw_only=True)
class Equations:
    """`combine` gives the mean from the equations that enter it; a `link`, if that is just one."""

    estimator: str
    outcome: Outcome
    equations: Sequence[Equation]
    read: Reader
    combine: Callable[..., Array]
    null_k: int
    link: Link | None = None
    density: Callable[..., Array] | None = None  # of the response, and then of every equation
    uses: Sequence[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    refitter: type[LikelihoodRefitter] = LikelihoodRefitter
    outcomes: Sequence[str] = ()
    null: Callable[[], float] | None = None  # by default, a refit with intercepts only
    response: Callable[[], Response] | None = None
    boundary: str | None = None
    value: float | None = None
    law: tuple[Counts, int] | None = None  # of the counts above that limit, in the last equations
    cdf: Callable[..., Array] | None = None  # of a continuous response, with `density`'s arguments


def _linears(equations: Iterable[tuple[Equation, slice]], size: int) -> list[Linear]:
    """Their design is the main one, and then the second if that enters the mean."""
    linears = []
    for equation, part in equations:
        if equation.design and equation.in_mean:
            columns = slice(size) if equation.design == "exog" else slice(size, None)
            linears.append(Linear(part, columns, takes_offset=equation.role == "main"))
        else:
            linears += [Linear(slice(at, at + 1), None) for at in range(part.start, part.stop)]
    return linears


def _evaluated(
    equations: Iterable[tuple[Equation, slice]],
    designs: Mapping[str, Matrix],
    params: Array,
    offset: Array | None,
) -> tuple[list[Matrix], list[Array]]:
    """The columns and the values of every linear predictor."""
    ones, columns, values = np.ones((len(designs["exog"]), 1)), list[Matrix](), list[Array]()
    for equation, part in equations:
        if equation.design:
            columns.append(designs[equation.design])
            values.append(
                product(columns[-1], params[part], offset if equation.role == "main" else None)
            )
        else:
            columns += [ones] * len(params[part])
            values += [value * ones[:, 0] for value in params[part]]
    return columns, values


def _on_rows(cdf: Any, predictors: Sequence[Array], y: Array, rows: slice) -> Array:
    return floats(cdf(y, *(own[rows] for own in predictors)))


def _own_likelihood(source: Source) -> float:
    with quietly():
        value = float(source.model.loglike(source.params))
    at_fit = -source.raw.mle_retvals.get("fopt", np.nan) * len(source.y)
    if np.isfinite(at_fit) and not math.isclose(value, at_fit, rel_tol=1e-6):
        raise data_changed()
    return value


def read_equations(source: Source, model: Equations) -> Fit:
    raw, params, size, equations = source.raw, source.params, source.size, model.equations
    value = _own_likelihood(source) if model.value is None else model.value
    sizes = [size if e.design == "exog" else len(e.names) for e in equations]
    parts = [slice(end - n, end) for n, end in zip(sizes, accumulate(sizes), strict=True)]
    main = np.repeat([e.design == "exog" for e in equations], sizes)
    on_main = sum(e.design == "exog" for e in equations)
    second = next((e for e in equations if e.design not in ("exog", None)), None)
    seconds = source.per_row(second.design) if second and second.design else {}
    matrix = (
        np.hstack([source.matrix, *seconds.values()])
        if second and second.in_mean
        else source.matrix
    )
    placed = list(zip(equations, parts, strict=True))
    mean = Mean(
        _linears((pair for pair in placed if pair[0].in_mean), size), model.combine, model.link
    )
    offset, basis = source.offset(model.uses), Basis(source.matrix)
    k, discrete = len(params) - on_main * (size - basis.rank), model.outcome != "continuous"
    diverging = diverging_slopes(source, main & discrete, value, source.covariance())

    def sample(y: Array, predicted: Array, *_: object) -> Predictions:
        return Predictions(y, y, model.outcome).predicting(predicted)

    predictions = sample(source.y, mean(params, matrix, offset))

    main_places = np.flatnonzero(main).reshape(on_main, size)

    def shown(equation: Equation, part: slice) -> parameters.Equation:
        places = np.arange(len(params))[part]
        meaning = Meaning(equation.title, equation.role, equation.ratio, floor=equation.floor)
        if equation.design == "exog":
            return parameters.Equation(source.terms.columns, places, meaning, lambda: source.matrix)
        return parameters.Equation(list(map(column_named, equation.names)), places, meaning)

    def coefficients() -> Parameters:
        return Parameters(
            params,
            source.covariance(),
            [shown(equation, part) for equation, part in placed],
            source.inference_df(raw.df_resid),
            [aliasing for places in main_places for aliasing in Aliasing.of(basis, places)],
            places_of(diverging),
        )

    def predictor() -> Predictor:
        has_all = not second or second.in_mean or list(second.names) == ["const"]  # of the columns
        found = source.predictor(
            mean,
            model.uses,
            matrix=matrix,
            response=model.response or source.read_response,
            sampler=sample,
            density=Mean(_linears(placed, size), model.density)
            if model.density and has_all
            else None,
            outcomes=model.outcomes,
        )
        return joined(found, second.names, source.rows) if second and second.in_mean else found

    def refitter() -> LikelihoodRefitter:
        return model.refitter.of(
            source,
            model.read,
            source.per_row(*model.uses) | seconds,
            options=model.options,
            fit_options=covariance_options(raw),
            start=[(e.design, params[part]) for e, part in placed],
            positive=any(equation.floor == 0 for equation in equations),
            categories=len(model.outcomes),
        )

    @cache
    def predictors() -> Predictors:
        designs = {"exog": source.matrix, **seconds}
        return Predictors(predictions, source.matrix, *_evaluated(placed, designs, params, offset))

    def residuals() -> LikelihoodResiduals:
        found = predictors()
        if model.density is None:
            return found.of_categories(mean)
        if model.law:
            return found.of_density(model.density, found.law(*model.law).cdf)
        return found.of_density(model.density, partial(_on_rows, model.cdf, found.values))

    def count_errors() -> Iterator[CountErrors]:
        if (law := model.law) and is_whole(source.y):
            pearson = cache(lambda: predictors().law(*law).pearson(source.y))
            yield CountErrors(pearson, basis.rank, has_dispersion=bool(law[0].power))

    kind: Any = "density" if not discrete else "mass" if is_whole(source.y) else "quasi"
    null = model.null or (lambda: refitter().null_likelihood())
    design = source.design(
        basis, model.estimator, places=main_places, offset=offset, boundary=model.boundary
    )
    separated = source.named(diverging[main].reshape(on_main, size).any(axis=0))
    return source.fit(
        uses=model.uses,
        estimator=model.estimator,
        coefficients=coefficients,
        k=k,
        df_resid=float(len(source.y) - k),
        flaws=Flaws(at_maximum(raw), separated, source.named(basis.aliased)),
        predictions=predictions,
        likelihood=Likelihood(
            kind, lambda: value, null, model.null_k, "none" if discrete else "counted"
        ),
        design=replace(design, rest=lambda: np.hstack([*seconds.values()])) if second else design,
        predictor=predictor,
        refitter=refitter,
        residuals=cache(residuals),
        extras=list(count_errors()),
    )
