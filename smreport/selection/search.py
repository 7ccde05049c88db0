"""Finds and ranks the models whose criterion is within a window of the best."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import cached_property

import numpy as np

from smreport.comparison.comparability import Comparability
from smreport.comparison.nested import nested_tests, tests_agree
from smreport.comparison.ranking import DEPENDENT
from smreport.errors import OptionError, UnsoundFitError, UnsupportedModelError, convergence_remedy
from smreport.estimates.averaging import (
    Averaged,
    Coefficient,
    Estimated,
    average,
    equations_to_average,
    lined_up,
)
from smreport.estimates.dispersion import overdispersion
from smreport.likelihoods.families import NegativeBinomial
from smreport.likelihoods.glm import Glm
from smreport.metrics import METRICS, evidence
from smreport.metrics.likelihood import HAS_QAIC, QUASI, dispersion_of, with_dispersion
from smreport.model.capabilities import require
from smreport.model.fit import Fit, Refitter
from smreport.model.notes import Topic
from smreport.numerics.arrays import Array, Index, Mask, floats
from smreport.selection.bounds import Tree, pilot_seconds
from smreport.selection.criterion import TIE, TIE_DECIMALS, Criterion
from smreport.selection.least_squares import LeastSquares
from smreport.selection.limits import MOST_SECONDS, too_large
from smreport.selection.listing import solve_each, subsets_solvable_in
from smreport.selection.refits import Refit, Refits, every_subset
from smreport.selection.scoring import Scoring
from smreport.selection.solvers import Models, Solver
from smreport.selection.space import Space
from smreport.validation.progress import progress
from smreport.validation.splits import MOST_REFITS

AVERAGED_AT_ONCE = 256  # models


def check_searchable(full: Fit) -> None:
    """Refuse a model whose subsets cannot be ranked by their likelihoods."""
    design = require(full.design, "select")
    likelihood = require(full.likelihood, "select")
    require(full.predictions, "select")
    if likelihood.kind == "restricted":
        raise UnsupportedModelError(
            "REML likelihoods cannot compare different fixed effects. Refit with reml=False."
        )
    if full.is_exact or full.flaws.separated:
        raise UnsoundFitError(
            "The search starts from the full model, whose likelihood has no maximum: it fits "
            "exactly or is separated. Remove the terms that cause that."
        )
    if not full.flaws.converged:
        glm = full.find(Glm)
        has_alpha = glm is not None and isinstance(glm.family, NegativeBinomial)
        raise UnsoundFitError(
            "The search starts from the full model, which did not converge. "
            + convergence_remedy(has_alpha=has_alpha)
        )
    if design.is_constrained:
        raise UnsupportedModelError("select does not apply to a constrained fit. Fit it freely.")


def _default_criterion(full: Fit) -> str:
    """Choose BIC, or QAIC if the data are overdispersed."""
    is_quasi = require(full.likelihood, "select").kind == "quasi"
    if HAS_QAIC.met(full) and (is_quasi or overdispersion(full)):
        return "qaic"
    return "bic"


def _criterion_for(full: Fit, asked: str | None) -> str:
    """Return the key of the criterion to rank by."""
    key = asked or _default_criterion(full)
    if key == "bic_prime":  # it differs from BIC by a constant
        key = "bic"
    if reason := METRICS[key].unmet(full):
        raise OptionError(
            f"{METRICS[key].label} cannot rank this model's subsets, because {reason}. Choose "
            "another criterion, or use compare on the models that you have in mind."
        )
    return key


def _solver_for(full: Fit) -> Solver | None:
    """Return the batched solver for a GLM whose only parameters are its coefficients, or None."""
    glm = full.find(Glm)
    if not (glm and full.design and full.k == full.design.rank):
        return None
    return LeastSquares(full) if glm.is_least_squares else Scoring(full)


def _solve(space: Space, solver: Solver, criterion: Criterion, within: float) -> Models:
    """Search by branch and bound, unless it is quicker to solve every subset."""
    listed = subsets_solvable_in(min(pilot_seconds(space, solver), MOST_SECONDS), space, solver)
    if listed is not None:
        return solve_each(listed, space, solver, criterion, within)

    tree = Tree(space, solver, criterion, within)
    pilot = tree.pilot()
    if pilot.is_complete:
        return pilot.models

    listed = subsets_solvable_in(min(pilot.seconds, MOST_SECONDS), space, solver)
    if listed is not None:
        return solve_each(listed, space, solver, criterion, within)
    return tree.search(pilot)


def _ranked_window(values: Array, subsets: Mask, within: float) -> Index:
    """Return the places of the models in the window, from the best. Fewer terms win a tie."""
    best = values.min()
    places = np.flatnonzero(np.isfinite(values) & (values <= best + within + TIE))
    deltas = np.round(values[places] - best, TIE_DECIMALS)
    sizes = subsets[places].sum(axis=1)
    return places[np.lexsort([sizes, deltas])]


class Search:
    """A search holds the subsets whose criterion is `within` so much of the lowest.

    `subsets`, `loss` (−2ℓ), `k` and `values` (of the criterion) have a row for each, from the best.
    """

    def __init__(
        self,
        full: Fit,
        space: Space,
        asked: str | None,
        within: float,
        executor: Executor | None = None,
    ) -> None:
        """`asked` is the criterion that the user named, if any."""
        key = _criterion_for(full, asked)
        self.full = full
        self.space = space
        self.asked = asked
        self.key = key
        self.within = within
        self.executor = executor
        self._solver = None if space.recoding else _solver_for(full)  # it only drops columns
        criterion = Criterion.of(METRICS[key], full)

        refits: Sequence[Refit] = ()
        if self._solver:
            subsets, loss, k = _solve(space, self._solver, criterion, within)
        else:
            subsets = every_subset(space)
            refits = Refits(self.refitter, space).run(subsets, executor)
            loss = floats([refit.loss for refit in refits])
            k = np.array([refit.k for refit in refits])

        values = criterion(loss, k)
        if not np.isfinite(values).any():
            raise OptionError(
                f"{METRICS[key].label} is undefined for every subset, as there are too few "
                "observations. Keep fewer terms."
            )
        order = _ranked_window(values, subsets, within)
        self.subsets: Mask = subsets[order]
        self.k: Index = k[order]
        self.loss: Array = loss[order]
        self.values: Array = values[order]
        self._refits = [refits[place] for place in order] if refits else []

    @cached_property
    def refitter(self) -> Refitter:
        """The full model's refitter, once it has shown that it reproduces the user's fit."""
        refitter = require(self.full.refitter, "select")()
        refitter.refit(self.full)
        return refitter

    @property
    def deltas(self) -> Array:
        """Each model's criterion less the best one's."""
        return floats(np.maximum(self.values - self.values[0], 0))

    @cached_property
    def bic_prime(self) -> Array:
        """Raftery's BIC′ for each model, rounded so that the intercept-only model's is zero."""
        values = Criterion.of(METRICS["bic_prime"], self.full)(self.loss, self.k)
        return np.where(np.isfinite(values), np.round(values, 9), np.nan)

    @cached_property
    def doubt(self) -> Topic | None:
        """Why the criterion may not be turned into weights, if it may not."""
        is_crowded = evidence.is_crowded(replace(self.full, k=int(self.k[0])))
        return evidence.criterion_doubt(self.key, self.full, crowded=is_crowded)

    @cached_property
    def weights(self) -> Array:
        """Akaike's or Schwarz's weights, exp(−Δ/2) scaled to add up to one; NaN if in doubt."""
        if self.doubt:
            return np.full(len(self.values), np.nan)
        support = np.exp(-self.deltas / 2)
        return floats(support / support.sum())

    @property
    def inclusion(self) -> Array:
        """For each term, the summed weight of the models that have it."""
        return floats(np.minimum([self.weights @ has_term for has_term in self.subsets.T], 1))

    def fit(self, subset: Mask) -> Fit:
        """Refit a subset with statsmodels, with the user's names and kind of standard errors."""
        predictor = require(self.full.predictor, "select")()
        coded = self.space.coded(subset)
        terms = replace(predictor.main_terms, columns=coded.columns)
        if self.space.recoding:
            terms = terms.with_codings(self.space.recoding.codings)
        matrix = coded.matrix(predictor.matrix)
        fit = self.refitter.refit(self.full, design=(terms, matrix), is_trusted=True)
        fit = replace(fit, specification=fit.specification._replace(formula=self._formula(subset)))
        if self.key in QUASI:
            return with_dispersion(fit, dispersion_of(self.full))
        return fit

    def _formula(self, subset: Mask) -> str | None:
        """Write a subset's formula, if the full model has one."""
        formula = self.full.specification.formula
        if not formula:
            return None
        response = formula.partition("~")[0].strip()
        terms = list(self.space.named(subset))
        if not self.space.may_be_empty:
            terms.insert(0, "0")
        return f"{response} ~ {' + '.join(terms) or 1}"

    @cached_property
    def best(self) -> tuple[str, ...] | None:
        """The best model's terms, or None if the default criterion does not settle which it is."""
        if self.asked or self._is_confirmed():
            return self.space.named(self.subsets[0])
        return None

    def _is_confirmed(self) -> bool:
        """Say whether the model with the lowest criterion stands.

        With dependent rows the likelihood overstates the evidence, so the fit's own tests must
        agree with the criterion against each model that has one term more or less.
        """
        if self.doubt not in DEPENDENT:
            return True
        best = self.subsets[0]
        fits = {"best": self.fit(best)}
        for number, subset in enumerate(self.space.neighbours(best)):
            fits[f"neighbour {number}"] = self.fit(subset)
        tests = [test for members in Comparability(fits).sets for test in nested_tests(members)]
        return tests_agree("best", list(fits), tests)

    def _solved_estimates(self, solver: Solver) -> Iterator[tuple[Estimated, Array]]:
        """Yield batches of the models' coefficients, with classical errors, and their weights."""
        (equation,) = equations_to_average(self.full)
        coefficients = [Coefficient(column, equation.meaning) for column in self.space.columns]
        starts = range(0, len(self.subsets), AVERAGED_AT_ONCE)
        for start in progress(starts, len(starts), "Averaging"):
            batch = slice(start, start + AVERAGED_AT_ONCE)
            masks = self.space.columns_in(self.subsets[batch])
            estimates, errors = solver.coefficients(masks)
            yield Estimated(coefficients, estimates, errors, masks), self.weights[batch]

    def _refitted_estimates(self) -> Estimated:
        """Return the models' coefficients from refits, with the user's kind of standard errors."""
        if len(self.subsets) > MOST_REFITS:
            raise too_large(f"refit over {MOST_REFITS:,} models for their robust standard errors")
        refits = self._refits or Refits(self.refitter, self.space).run(self.subsets, self.executor)
        return lined_up([refit.coefficients for refit in refits])

    @cached_property
    def averaged(self) -> Averaged:
        """The coefficients, averaged over the models by their weights."""
        if self._solver and not self.full.errors.robust_to:
            return average(self._solved_estimates(self._solver), self.full)
        return average([(self._refitted_estimates(), self.weights)], self.full)
