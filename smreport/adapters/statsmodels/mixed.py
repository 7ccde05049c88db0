"""Linear mixed models."""

from copy import copy
from dataclasses import replace
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
from statsmodels.regression.mixed_linear_model import MixedLM

from smreport.adapters.refit.mixed import MixedRefitter, random_effects, theta_of
from smreport.adapters.refit.quiet import quietly
from smreport.adapters.statsmodels.distributions import IDENTITY
from smreport.adapters.statsmodels.gee import check_groups
from smreport.adapters.statsmodels.penalised import reads
from smreport.adapters.statsmodels.source import Source, has_converged
from smreport.formula.terms import Column
from smreport.likelihoods.families import Gaussian
from smreport.likelihoods.glm import Glm
from smreport.likelihoods.mixed import Covariance, MixedLikelihood, RandomEffects
from smreport.model.capabilities import Absent, Likelihood, Variances
from smreport.model.dependence import Dependence
from smreport.model.fit import Fit, Flaws
from smreport.model.notes import Note, Topic
from smreport.model.parameters import Aliasing, Meaning, Parameters
from smreport.model.predictions import Predictions
from smreport.model.predictor import Mean
from smreport.model.standard_errors import ErrorKind, Errors
from smreport.numerics.arrays import Array, Mask, floats, product
from smreport.numerics.basis import Basis
from smreport.residuals.mixed import MixedResiduals

NEGLIGIBLE = 1e-2  # a variance under this share of the error's may really be zero


def _owners(random: RandomEffects) -> Array:
    """For each entry of θ, the random effect or component whose variance it adds to."""
    components = random.correlated + np.arange(random.component.max(initial=-1) + 1)
    return np.append(np.tril_indices(random.correlated)[0], components)


def _on_boundary(source: Source, random: RandomEffects, theta: Array) -> Mask:
    """The entries of θ that do as well at zero. statsmodels only ever gets near it."""
    owners, zero = _owners(random), np.zeros(len(theta), bool)
    for owner in np.unique(owners):
        own = owners == owner
        if np.mean(np.sum((random.matrix @ random.root(theta * own)) ** 2, axis=1)) < NEGLIGIBLE:
            profile = MixedLikelihood(source.y, source.matrix, random, restricted=source.raw.reml)
            loss = profile.at(theta).log_likelihood - profile.at(theta * ~own).log_likelihood
            zero |= own & (loss < 1e-6)
    return zero


def _random_names(source: Source) -> list[str]:
    given, columns = enumerate(source.model.data.exog_re_names or ()), source.model.exog_re
    names = ["Intercept" if (columns[:, at] == 1).all() else str(name) for at, name in given]
    return source.labels.setdefault("random", names)


def _with_components(
    fixed_part: Parameters, source: Source, random: RandomEffects, zero: Mask, errors: Array
) -> Parameters:
    """Add the variance components, with a covariance by the delta method.

    statsmodels' standard errors are of ratios to the error variance, as if that were known.
    """
    raw, model = source.raw, source.model
    ratios, scale = source.params[model.k_fe :] * ~zero, float(raw.scale)
    df = len(errors) - model.k_fe * raw.reml
    pulls, lower = random.products(errors[:, None])[:, :, 0], np.tril_indices(model.k_re)
    moments = pulls.T @ pulls
    by_effect = moments[lower] * np.where(lower[0] == lower[1], 1, 2)
    by_component = np.bincount(random.component, moments.diagonal()[model.k_re :])
    scale_slope = -np.append(by_effect, by_component) / df  # how it moves with each ratio
    values = np.append(ratios, 1)
    slopes = (scale * np.eye(len(values), len(ratios)) + np.outer(values, scale_slope))[:, ~zero]
    covariance = source.covariance()[model.k_fe :, model.k_fe :][~zero][:, ~zero]
    covariance = slopes @ covariance @ slopes.T + np.outer(values, values) * 2 * scale**2 / df
    covariance[values == 0] = covariance[:, values == 0] = 0

    names = _random_names(source)
    place = {(int(j), int(i)): number for number, (i, j) in enumerate(zip(*lower, strict=True))}
    fixed = {term.name: term for term in source.terms.columns}

    def moment(*names: str) -> Column:
        own = Column.of_variable(f"{'Var' if len(names) == 1 else 'Cov'}({', '.join(names)})")
        return own._replace(moment_of=tuple(fixed.get(n) or Column.plain(n) for n in names))

    rows = [(moment(name), place[i, i], True) for i, name in enumerate(names)]
    pairs = combinations(range(model.k_re), 2)
    rows += [(moment(names[i], names[j]), place[i, j], False) for i, j in pairs]
    rows += [(moment(n), model.k_re2 + i, True) for i, n in enumerate(model.exog_vc.names)]
    labels, order, is_variance = map(list, zip(*rows, strict=True))
    order.append(len(ratios))
    parameters = fixed_part.extended(
        [*labels, Column.plain("Var(residual)")._replace(position=1)],
        scale * values[order],
        covariance[np.ix_(order, order)],
        Meaning("Variance components", "extras"),
    )
    variances = parameters.equations[-1].places[np.array([*is_variance, True])]
    return replace(parameters, variances=variances.tolist())


def _log_likelihood(raw: Any) -> float:
    model = copy(raw.model)  # the model holds the settings of its latest fit, not of this one
    model.reml, model.cov_pen, model.fe_pen = raw.reml, None, None
    with quietly():
        return float(model.loglike(raw.params_object, profile_fe=False))


def _is_singular(raw: Any, zero: Mask) -> bool:
    sizes = np.sqrt(floats(raw.cov_re).diagonal())
    correlation = floats(raw.cov_re) / np.outer(sizes, sizes)
    return bool(zero.any() or (len(sizes) > 1 and np.linalg.eigvalsh(correlation)[0] < 1e-4))


@reads(MixedLM, unpenalised_has="reml")
def read_mixed(source: Source) -> Fit:
    raw, model, size = source.raw, source.model, source.size
    check_groups(source, model.row_indices)
    basis, random, theta = Basis(source.matrix), random_effects(model), theta_of(raw)
    zero = _on_boundary(source, random, theta)
    theta = theta * ~zero
    fixed = product(source.matrix, source.params[:size])
    among_rows = Covariance(random, theta)
    sample = Predictions(source.y, fixed + random.spread(among_rows.effects(source.y - fixed)))
    random_variance = raw.scale * np.mean(np.sum((random.matrix @ random.root(theta)) ** 2, axis=1))
    refitter = MixedRefitter.of_mixed(source, read_mixed, random, theta)
    random_k, covariance = int(refitter.free.sum()), source.covariance()

    def coefficients() -> Parameters:
        df = source.inference_df(raw.df_resid)
        fixed_part = source.parameters(covariance, df=df, aliasing=Aliasing.of(basis))
        return _with_components(fixed_part, source, random, zero, sample.errors)

    def residuals() -> MixedResiduals:
        glm, df_resid = Glm(Gaussian(), IDENTITY, sample, fixed), len(source.y) - basis.rank
        names = [*_random_names(source), *model.exog_vc.names]
        return MixedResiduals(glm, source.matrix, df_resid, None, among_rows, names)

    likelihood: Likelihood | Absent = Likelihood(
        "restricted" if raw.reml else "density",
        lambda: _log_likelihood(raw),
        None if raw.reml else refitter.null_likelihood,
        random_k + 2,
        "counted",
    )
    notes = [Note(Topic.RANDOM_EFFECTS_PREDICT), *[Note(Topic.SINGULAR)] * _is_singular(raw, zero)]
    if raw.cov_pen is not None or model.fe_pen is not None:
        likelihood = Absent("its likelihood was penalised")
    elif raw.reml:
        notes.append(Note(Topic.RESTRICTED_LIKELIHOOD))
    mean, unseen = Mean.through(IDENTITY, size), [Note(Topic.FIXED_EFFECTS_PREDICT)]
    return source.fit(
        estimator=f"Mixed ({'penalised ' * (not likelihood)}{'REML' if raw.reml else 'ML'})",
        coefficients=coefficients,
        k=basis.rank + random_k + 1,
        df_resid=float(len(source.y) - basis.rank),
        errors=Errors(ErrorKind.MODEL_BASED),
        flaws=Flaws(has_converged(raw), aliased=source.named(basis.aliased)),
        notes=notes,
        predictions=sample,
        likelihood=likelihood,
        design=source.design(
            basis,
            "mixed",
            boundary=(Gaussian(), IDENTITY.name),
            rest=cache(lambda: random.pulls(source.y)[:, refitter.free]),
            variances=int(random.is_variance[refitter.free].sum()),
        ),
        dependence=Dependence((np.asarray(model.groups),), in_model=True),
        predictor=lambda: source.predictor(mean, notes=unseen),
        refitter=lambda: refitter,
        residuals=cache(residuals),
        extras=[Variances(float(np.var(fixed, ddof=1)), random_variance, float(raw.scale))],
    )
