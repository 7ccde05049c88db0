"""Builds the Fit of any model that is a GLM at heart, from least squares to negative binomial."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

import numpy as np

from smreport.adapters.audit import audit, unscaled_covariance
from smreport.adapters.constraints import Constraints
from smreport.adapters.distributions import likelihood, ratio_name, sample_of, statistics
from smreport.adapters.margins import margins
from smreport.adapters.new_data import scorer
from smreport.adapters.recipe import Recipe, linear_predictor, refit
from smreport.adapters.source import Reader, Source
from smreport.core.arrays import Array, Index, pick, product
from smreport.core.basis import Basis
from smreport.core.coefficients import Coefficients
from smreport.core.families import Family
from smreport.core.fit import Design, Fit
from smreport.core.folds import GlmFolds, LeastSquaresFolds
from smreport.core.glm import Glm, Link
from smreport.core.lazy import once
from smreport.errors import DataError, counted, listed


class Regression(NamedTuple):
    """What an adapter must say about its model. `scale` is how the dispersion was found."""

    estimator: str
    family: Family
    link: Link
    reader: Reader
    recipe: Callable[[], Recipe]
    uses: Sequence[str] = ()
    scale: Literal["X2", "dev"] | float = 1.0
    precision: Array | None = None
    frequency: Array | None = None
    trials: Array | None = None
    details: Mapping[str, str] = MappingProxyType({})
    remarks: Mapping[str, str] = MappingProxyType({})
    notes: Sequence[str] = ()


def evaluate_at(source: Source, model: Regression) -> Glm:
    offset = source.offset(model.uses)
    linear = product(source.matrix, source.params[: source.matrix.shape[1]], offset)
    sample = sample_of(
        model.family,
        source.y,
        model.link.inverse(linear),
        model.precision,
        model.frequency,
        model.trials,
    )
    complement = model.link.complement
    if complement and sample.outcome == "binary" and sample.predicted.max() > 1 - 1e-8:
        sample = replace(
            sample, probabilities=np.column_stack([complement(linear), sample.predicted])
        )
    return Glm(model.family, model.link, sample, linear, offset)


def without_zero_weights(glm: Glm) -> tuple[Glm, Index | None]:
    weights = glm.sample.weights
    if weights is None or weights.all():
        return glm, None
    kept = np.flatnonzero(weights)
    sample, offset = glm.sample.take(kept), pick(glm.offset, kept)
    return Glm(glm.family, glm.link, sample, glm.linear[kept], offset), kept


def held_out(source: Source, model: Regression) -> Any:
    def mean(raw: Any, matrix: Array, per_row: Mapping[str, Any]) -> Array:
        return model.link.inverse(linear_predictor(source.params, matrix, per_row))

    def sample(y: Array, predicted: Array, per_row: Mapping[str, Array]) -> Any:
        trials = y.sum(axis=1) if y.ndim > 1 else None
        observed = y if trials is None else y[:, 0] / trials
        if model.family.outcome == "binary" and not ((observed >= 0) & (observed <= 1)).all():
            raise DataError("The response in data is outside 0 to 1. Code it as it was in the fit.")
        weights = per_row.get("weights"), per_row.get("freq_weights")
        return sample_of(model.family, observed, predicted, *weights, trials)

    return scorer(source, mean, sample, model.uses)


def read_regression(source: Source, model: Regression) -> Fit:
    whole = evaluate_at(source, model)
    constraints = Constraints.of(source)
    if constraints:
        checked = constraints.audit(source, whole)
    else:
        checked = audit(source, whole, source.matrix, unscaled_covariance(source))
    glm, kept = without_zero_weights(whole)
    sample, size = glm.sample, source.matrix.shape[1]
    df_resid = float(sample.rows - checked.rank)
    numbers = statistics(glm, df_resid)

    @once
    def covariance() -> Array:
        if not isinstance(model.scale, str):
            return source.covariance(model.scale)
        spread = numbers["pearson" if model.scale == "X2" else "deviance"]()
        return source.covariance(spread / df_resid if df_resid > 0 else np.nan)

    def on_rows(rows: Index) -> Fit:
        return refit(source, model.recipe(), model.reader, rows if kept is None else kept[rows])

    def coefficients() -> Sequence[Coefficients]:
        if kept is not None and source.errors.robust_to and not constraints:
            return on_rows(np.arange(len(kept))).blocks  # corrections counted the absent rows
        errors = np.sqrt(covariance().diagonal())
        if sample.outcome == "continuous" and sample.sse <= sample.rounding_floor:
            errors = errors * np.nan  # rounding error, not sampling error
        if constraints:
            errors[:size][constraints.fixed] = np.nan
        df = source.inference_df(df_resid if size == len(errors) else source.raw.df_resid)
        ratio = ratio_name(model.family, model.link)
        marks: dict[str, Any] = {"aliased": checked.aliased, "diverging": checked.diverging}
        blocks = [
            Coefficients(
                source.terms, source.params[:size], errors[:size], df, ratio=ratio, **marks
            )
        ]
        if size < len(errors):
            blocks.append(
                Coefficients(["alpha"], source.params[size:], errors[size:], df, role="extras")
            )
        return blocks

    design = _design(source, glm, kept, checked.rank, covariance)

    def folds() -> LeastSquaresFolds | GlmFolds:
        kind = LeastSquaresFolds if glm.is_least_squares else GlmFolds
        return kind(glm, Basis(design.matrix(), sample.weights))

    details = {**model.details, **_weights_detail(model)}
    if constraints:
        design = constraints.design(design, source.params[:size])
        details["Constraints"] = counted(constraints.count, "linear restriction")
    return source.fit(
        uses=model.uses,
        estimator=model.estimator,
        predictions=sample,
        k=checked.rank + len(source.params) - size,
        df_resid=df_resid,
        coefficients=coefficients,
        likelihood=likelihood(glm, scaled=model.scale != 1),
        statistics=numbers,
        rows=source.rows if kept is None else source.rows.keep(kept, "of weight zero"),
        details=details,
        notes=model.notes,
        remarks=_remarks(model, glm, dropped=kept is not None),
        converged=checked.converged,
        aliased=source.named(checked.aliased),
        separated=source.named(checked.diverging),
        limits="a constrained result does not record how to fit it again",
        design=design,
        glm=glm,
        refit=None if constraints else on_rows,
        refitter=folds,
        score=lambda new: held_out(source, model)(new),
        margins=lambda: margins(source, glm, coefficients()[0]),
    )


def _design(
    source: Source, glm: Glm, kept: Index | None, rank: int, covariance: Callable[[], Array]
) -> Design:
    size, constant = source.matrix.shape[1], source.model.data.const_idx
    matrix = once(lambda: source.matrix if kept is None else source.matrix[kept])

    def has_constant() -> bool:
        if constant is not None:
            return bool(source.matrix[0, constant])
        return Basis(matrix()).spans(np.ones(len(glm.linear)))

    return Design(
        matrix,
        rank,
        lambda: source.terms,
        (glm.family, glm.link.name),
        once(has_constant),
        glm.offset,
        lambda: (source.params[:size], covariance()[:size, :size]),
        link=glm.link.name,
    )


def _weights_detail(model: Regression) -> dict[str, str]:
    kinds = {"precision": model.precision, "frequency": model.frequency}
    given = [name for name, weights in kinds.items() if weights is not None]
    return {"Weights": listed(given).capitalize()} if given else {}


def _remarks(model: Regression, glm: Glm, *, dropped: bool) -> dict[str, str]:
    """Why a number differs from the one in statsmodels' summary."""
    remarks = dict(model.remarks)
    if dropped:
        remarks["n"] = "Rows of weight zero are left out; statsmodels counts them."
    elif glm.sample.trials is not None:
        remarks["n"] = "n counts trials, so that grouping the data does not change BIC′."
    elif model.frequency is not None:
        remarks["n"] = "n is the sum of the frequency weights; statsmodels counts rows."
    return remarks
