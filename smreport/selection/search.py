"""The models within a window of the best, from the best."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import cached_property

import numpy as np

from smreport.comparison.comparability import Comparability
from smreport.comparison.nested import nested_tests, tests_agree
from smreport.comparison.ranking import DEPENDENT
from smreport.errors import OptionError, UnsoundFitError, UnsupportedModelError
from smreport.estimates.averaging import Averaged, Estimated, average, stacked
from smreport.estimates.dispersion import overdispersion
from smreport.metrics import METRICS, evidence
from smreport.metrics.likelihood import HAS_QAIC, QUASI, dispersion_of, with_dispersion
from smreport.model import thresholds
from smreport.model.capabilities import require
from smreport.model.fit import Fit, Refitter
from smreport.model.notes import Topic
from smreport.numerics.arrays import Array, Index, Mask, floats
from smreport.selection.bounds import FEWEST_NODES, MOST_SECONDS, TIE, Tree, too_large
from smreport.selection.criterion import Criterion
from smreport.selection.listing import solve_each, subsets_solvable_in
from smreport.selection.refits import Refit, Refits, every_subset
from smreport.selection.solvers import Solver, solver_for
from smreport.selection.space import Space
from smreport.validation.progress import progress
from smreport.validation.splits import MOST_REFITS


def criterion_for(full: Fit, asked: str | None) -> str:
    """BIC, unless the data are overdispersed. It refuses a model that cannot be searched."""
    design, likelihood = require(full.design, "select"), require(full.likelihood, "select")
    require(full.predictions, "select")
    if likelihood.kind == "restricted":
        raise UnsupportedModelError(
            "REML likelihoods cannot compare different fixed effects. Refit with reml=False."
        )
    if full.is_exact or full.flaws.separated or not full.flaws.converged:
        raise UnsoundFitError(
            "The search starts from the full model, whose likelihood has no maximum: it fits "
            "exactly, is separated or did not converge. Remove the terms that cause that."
        )
    if design.is_constrained:
        raise UnsupportedModelError("select does not apply to a constrained fit. Fit it freely.")
    is_overdispersed = HAS_QAIC.met(full) and (likelihood.kind == "quasi" or overdispersion(full))
    key = "bic" if asked == "bic_prime" else asked or ("qaic" if is_overdispersed else "bic")
    if reason := METRICS[key].unmet(full):
        raise OptionError(
            f"{METRICS[key].label} cannot rank this model's subsets, because {reason}. Choose "
            "another criterion, or use compare on the models that you have in mind."
        )
    return key


def _solve(
    space: Space, solver: Solver, criterion: Criterion, within: float
) -> tuple[Mask, Array, Index]:
    """Search by branch and bound, unless it is quicker to solve every subset."""
    pilot_seconds = len(space.names) * FEWEST_NODES * solver.seconds
    listed = subsets_solvable_in(min(pilot_seconds, MOST_SECONDS), space, solver)
    if listed is None:
        tree = Tree(space, solver, criterion, within)
        leaves, copies, seconds = tree.pilot()
        if copies > 1:
            listed = subsets_solvable_in(min(seconds, MOST_SECONDS), space, solver)
        if listed is None:
            return tree.search(leaves, copies, seconds)[:3]
    return solve_each(listed, space, solver, criterion, within)


class Search:
    """`subsets`, `loss`, `k` and `values` have a row for each model that was kept."""

    def __init__(
        self, full: Fit, space: Space, key: str, within: float, executor: Executor | None = None
    ) -> None:
        self.full = full
        self.space = space
        self.key = key
        self.within = within
        self.executor = executor
        self._solver, criterion = solver_for(full), Criterion.of(METRICS[key], full)
        refits: Sequence[Refit] = ()
        if self._solver:
            subsets, loss, k = _solve(space, self._solver, criterion, within)
        else:
            subsets = every_subset(space)
            refits = Refits(self.refitter, space).run(subsets, executor)
            loss, k = floats([r.loss for r in refits]), np.array([r.k for r in refits])
        values = criterion(loss, k)
        if not np.isfinite(values).any():
            raise OptionError(
                f"{METRICS[key].label} is undefined for every subset, as there are too few "
                "observations. Keep fewer terms."
            )
        (kept,) = np.nonzero((values <= values.min() + within + TIE) & np.isfinite(values))
        order = kept[
            np.lexsort([subsets[kept].sum(axis=1), np.round(values[kept] - values.min(), 7)])
        ]
        self.subsets: Mask = subsets[order]
        self.k: Index = k[order]
        self.loss, self.values = loss[order], values[order]
        self._refits = [refits[place] for place in order] if refits else []

    @cached_property
    def refitter(self) -> Refitter:
        found = require(self.full.refitter, "select")()
        found.refit(self.full)  # it refuses unless it reproduces the fit
        return found

    @property
    def deltas(self) -> Array:
        return floats(np.maximum(self.values - self.values[0], 0))

    @cached_property
    def bic_prime(self) -> Array:
        values = Criterion.of(METRICS["bic_prime"], self.full)(self.loss, self.k)
        return np.where(np.isfinite(values), np.round(values, 9), np.nan)

    @cached_property
    def doubt(self) -> Topic | None:
        """Why the criterion may not be turned into weights, if it may not."""
        is_crowded = evidence.is_crowded(replace(self.full, k=int(self.k[0])))
        return evidence.criterion_doubt(self.key, self.full, crowded=is_crowded)

    @cached_property
    def weights(self) -> Array:
        support = np.exp(-self.deltas / 2)
        return floats(support / support.sum() * (np.nan if self.doubt else 1))

    @property
    def inclusion(self) -> Array:
        return floats(np.minimum([self.weights @ column for column in self.subsets.T], 1))

    def fit(self, subset: Mask) -> Fit:
        """By statsmodels, with the user's names and kind of standard errors."""
        mask, predictor = self.space.spread(subset), require(self.full.predictor, "select")()
        columns = predictor.main_terms.only(mask), floats(predictor.matrix[:, mask.nonzero()[0]])
        found = self.refitter.refit(self.full, design=columns, is_trusted=True)
        formula = self.full.specification.formula and self._formula(subset)
        found = replace(found, specification=found.specification._replace(formula=formula))
        return with_dispersion(found, dispersion_of(self.full)) if self.key in QUASI else found

    def _formula(self, subset: Mask) -> str:
        response = (self.full.specification.formula or "").partition("~")[0].strip()
        terms = ["0"] * (not self.space.may_be_empty) + list(self.space.named(subset))
        return f"{response} ~ {' + '.join(terms) or 1}"

    def _neighbours(self) -> Iterator[Mask]:
        """The models that have one term more or less than the best."""
        space, best = self.space, self.subsets[0]
        for other in best ^ np.eye(len(best), dtype=bool)[~space.forced]:
            is_whole = not (space.needs[other] & ~other).any()
            if is_whole and other.sum() <= space.max_terms and (other.any() or space.may_be_empty):
                yield other

    @cached_property
    def is_confirmed(self) -> bool:
        """With dependent rows, the fit's own tests must agree with the criterion."""
        if self.doubt not in DEPENDENT:
            return True
        if self.full.dependence.units < thresholds.FEWEST_CLUSTERS:
            return False
        fits = {
            str(n): self.fit(own) for n, own in enumerate([self.subsets[0], *self._neighbours()])
        }
        tests = [test for members in Comparability(fits).sets for test in nested_tests(members)]
        return tests_agree("0", list(fits), tests)

    def _estimates(self) -> Iterator[tuple[Estimated, Array]]:
        """Batches of models' coefficients, with their weights."""
        if self._solver and not self.full.errors.robust_to:
            names = [term.name for term in self.space.columns]
            starts = range(0, len(self.loss), 256)
            for start in progress(starts, len(starts), "Averaging"):
                masks = self.space.spread(self.subsets[start : start + 256])
                found = Estimated(names, *self._solver.coefficients(masks), masks)
                yield found, self.weights[start : start + 256]
            return
        if len(self.loss) > MOST_REFITS:
            raise too_large(f"refit over {MOST_REFITS:,} models for their robust standard errors")
        refits = self._refits or Refits(self.refitter, self.space).run(self.subsets, self.executor)
        yield stacked([refit.coefficients for refit in refits]), self.weights

    @cached_property
    def averaged(self) -> Averaged:
        return average(self._estimates(), self.full)
