"""A MixedLM's variances and covariances, with their own covariance by the delta method."""

from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from smreport.adapters.statsmodels.source import Source
from smreport.formula.terms import Column
from smreport.likelihoods.mixed import RandomEffects
from smreport.model.parameters import Meaning, Parameters
from smreport.numerics.arrays import Array, Mask


class _Component(NamedTuple):
    label: Column
    place: int  # in statsmodels' order, with the error variance last
    is_variance: bool


def random_names(source: Source) -> list[str]:
    """Name the correlated random effects. statsmodels names an intercept after its groups."""
    names = []
    for place, name in enumerate(source.model.data.exog_re_names or ()):
        is_intercept = (source.model.exog_re[:, place] == 1).all()
        names.append("Intercept" if is_intercept else str(name))
    return source.labels.setdefault("random", names)


def with_components(
    fixed_part: Parameters, source: Source, random: RandomEffects, is_zero: Mask, residuals: Array
) -> Parameters:
    """Add the variance components. `is_zero` marks those on the boundary."""
    values, covariance = _estimates(source, random, is_zero, residuals)
    components = _components(source)
    order = [component.place for component in components]
    parameters = fixed_part.extended(
        [component.label for component in components],
        values[order],
        covariance[np.ix_(order, order)],
        Meaning("Variance components", "extras"),
    )
    is_variance = np.array([component.is_variance for component in components])
    return replace(parameters, variances=parameters.equations[-1].places[is_variance].tolist())


def _estimates(
    source: Source, random: RandomEffects, is_zero: Mask, residuals: Array
) -> tuple[Array, Array]:
    """Return the components and their covariance, with the error variance last.

    statsmodels estimates their ratios to the error variance σ², which it profiles out. So each
    component, σ² times its ratio, varies with every ratio through σ², and also with the sampling
    error of σ² at given ratios, whose variance is 2σ⁴ / df.
    """
    size = source.model.k_fe
    scale = float(source.raw.scale)
    df = len(residuals) - size if source.raw.reml else len(residuals)
    ratios = np.append(np.where(is_zero, 0, source.params[size:]), 1)

    scale_gradient = _sum_of_squares_gradient(random, residuals) / df
    jacobian = scale * np.eye(len(ratios), len(is_zero)) + np.outer(ratios, scale_gradient)
    jacobian = jacobian[:, ~is_zero]
    ratio_covariance = source.covariance()[size:, size:][np.ix_(~is_zero, ~is_zero)]
    covariance = jacobian @ ratio_covariance @ jacobian.T
    covariance += np.outer(ratios, ratios) * 2 * scale**2 / df
    covariance[ratios == 0] = 0
    covariance[:, ratios == 0] = 0
    return scale * ratios, covariance


def _sum_of_squares_gradient(random: RandomEffects, residuals: Array) -> Array:
    """Return the derivative of r'V⁻¹r in each ratio. `residuals` are the conditional ones, V⁻¹r."""
    totals = random.products(residuals[:, None])[:, :, 0]
    moments = totals.T @ totals
    rows, columns = np.tril_indices(random.correlated)
    by_effect = moments[rows, columns] * np.where(rows == columns, 1, 2)  # G is symmetric
    by_component = np.bincount(random.component, moments.diagonal()[random.correlated :])
    return -np.append(by_effect, by_component)


def _components(source: Source) -> list[_Component]:
    """List the components as a table shows them: variances, covariances, others, the error's."""
    model = source.model
    names = random_names(source)
    fixed = {column.name: column for column in source.terms.columns}
    places = np.zeros((model.k_re, model.k_re), int)
    places[np.tril_indices(model.k_re)] = np.arange(model.k_re2)

    def label(moment: str, *effects: str) -> Column:
        column = Column.of_variable(f"{moment}({', '.join(effects)})")
        moment_of = tuple(fixed.get(name) or Column.plain(name) for name in effects)
        return column._replace(moment_of=moment_of)

    components = []
    for i, name in enumerate(names):
        components.append(_Component(label("Var", name), places[i, i], is_variance=True))
    for i, j in combinations(range(model.k_re), 2):
        pair = label("Cov", names[i], names[j])
        components.append(_Component(pair, places[j, i], is_variance=False))
    for place, name in enumerate(model.exog_vc.names, model.k_re2):
        components.append(_Component(label("Var", name), place, is_variance=True))
    residual = Column.plain("Var(residual)")._replace(position=1)
    components.append(_Component(residual, model.k_re2 + model.k_vc, is_variance=True))
    return components
