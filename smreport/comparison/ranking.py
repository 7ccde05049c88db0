"""Ranks each comparable set of models, and grades the evidence where the assumptions allow."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from smreport.comparison.comparability import Apart, Comparability
from smreport.comparison.likelihood_sets import same_weights
from smreport.comparison.nested import Kind, NestedTest, nested_tests, tests_agree
from smreport.comparison.sets import Member
from smreport.errors import OptionError
from smreport.estimates.dispersion import overdispersion
from smreport.likelihoods.glm import Glm
from smreport.likelihoods.instruments import Instruments
from smreport.metrics import METRICS, Metric, evidence
from smreport.metrics.likelihood import (
    HAS_QAIC,
    IS_GEE,
    QUASI,
    criterion_dispersion,
    dispersion_of,
    with_dispersion,
)
from smreport.model import thresholds
from smreport.model.capabilities import Variances
from smreport.model.fit import Fit
from smreport.model.notes import Note, Topic
from smreport.model.thresholds import Grade

# What each choice of criterion ranks by. BIC′ is BIC less a constant that differs between families.
CRITERIA = {
    "aic": "aic",
    "aicc": "aicc",
    "bic": "bic",
    "bic_prime": "bic",
    "qaic": "qaic",
    "qaicc": "qaicc",
    "qic": "qic",
}
TIE = 1e-4  # a smaller Δ is the optimisers' noise
RELATIVE_TIE = 1e-7  # between two models' values of any metric
LARGEST_DELTA = 1400  # beyond this, exp(Δ/2) is about to overflow
# These doubts mean that the rows are not independent, as the likelihood takes them to be.
DEPENDENT = (Topic.UNGRADED_CLUSTERED, Topic.UNGRADED_SERIAL, Topic.UNGRADED_WORKING)


@dataclass(frozen=True)
class Standing:
    """A standing is one model's value of a criterion, and its distance Δ from the lowest.

    Only a criterion that may be graded gives an Akaike `weight` and a grade of `evidence`.
    """

    value: float
    delta: float
    weight: float = math.nan
    evidence: Grade | None = None

    @property
    def bayes_factor(self) -> float:
        """Return exp(ΔBIC/2), Schwarz's Bayes factor for the best model against this one."""
        if self.evidence is None:
            return math.nan
        if self.delta >= LARGEST_DELTA:
            return math.inf
        return math.exp(self.delta / 2)


@dataclass(frozen=True, eq=False)
class Ranking:
    """A ranking orders one set of models whose likelihoods can be compared."""

    members: Sequence[Member]
    criterion: str
    standings: dict[str, dict[str, Standing]]  # by criterion, then by model from the lowest
    doubts: dict[str, Topic]  # why a criterion is not graded
    dispersion: float | None  # the one that QAIC or QIC uses for every model
    needs_tests: bool  # its criterion cannot name the best model unless the tests agree
    heeds_tests: bool  # it can, unless one of them contradicts it

    @property
    def order(self) -> list[str]:
        """Return the models that the criterion places, from the lowest."""
        return list(self.standings.get(self.criterion, ()))

    @cached_property
    def tests(self) -> list[NestedTest]:
        return nested_tests(self.members)

    @cached_property
    def best(self) -> str | None:
        """Return the model that is lowest on the criterion, unless that does not settle it."""
        order = self.order
        if not order:
            return None
        if self.needs_tests and not tests_agree(order[0], order, self.tests):
            return None
        return None if self.is_contradicted else order[0]

    @property
    def is_contradicted(self) -> bool:
        """Whether a test that allows for more than the likelihood does denies the lowest model."""
        if not (self.heeds_tests and self.order):
            return False
        robust_tests = [test for test in self.tests if test.test in (Kind.WALD, Kind.WALD_F)]
        return not tests_agree(self.order[0], self.order[:1], robust_tests)


def _ascending_values(members: Sequence[Member], key: str) -> dict[str, float]:
    """Return each model's value of a criterion, from the lowest, or none if one has no rival."""
    values = {}
    for member in members:
        if member.fit.flaws.converged:  # otherwise it has no maximum to be ranked by
            value, _ = METRICS[key].compute(member.fit)
            if math.isfinite(value):
                values[member.name] = value
    if len(values) == 1 and len(members) > 1:
        return {}
    return dict(sorted(values.items(), key=lambda item: item[1]))


def _standings(values: Mapping[str, float], key: str, *, graded: bool) -> dict[str, Standing]:
    """Return each model's Δ, and if `graded` its Akaike weight, exp(−Δ/2) / Σ exp(−Δ/2)."""
    lowest = min(values.values())
    deltas = {name: value - lowest for name, value in values.items()}
    if not graded:
        return {name: Standing(values[name], delta) for name, delta in deltas.items()}

    total = sum(math.exp(-delta / 2) for delta in deltas.values())
    bands = thresholds.bands_of(key)
    standings = {}
    for name, delta in deltas.items():
        weight = math.exp(-delta / 2) / total
        grade = thresholds.grade(delta, bands) if delta > TIE else Grade.BEST
        standings[name] = Standing(values[name], delta, weight, grade)
    return standings


def _largest(members: Sequence[Member]) -> Member:
    return max(members, key=lambda member: member.fit.k)


def _quasi_criterion(members: Sequence[Member], asked: str | None) -> str | None:
    """Return the criterion that allows for a dispersion, if one applies and is called for."""
    largest = _largest(members).fit
    assert largest.likelihood
    if IS_GEE.met(largest):
        return "qic"

    glms = [member.fit.find(Glm) for member in members]
    families = {glm.family if glm else None for glm in glms}
    if len(families) > 1 or not HAS_QAIC.met(largest):
        return None
    if largest.likelihood.kind != "quasi":
        p = largest.predictions
        if p and p.is_binary and p.trials is None:
            return None  # single trials cannot be overdispersed
        if asked not in QUASI and not overdispersion(largest):
            return None
    return "qaicc" if asked == "qaicc" else "qaic"


def _standing_doubt(members: Sequence[Member]) -> Topic | None:
    """Return the first doubt about any model that keeps every criterion from being graded."""
    for member in members:
        if doubt := evidence.standing_doubt(member.as_fitted):
            return doubt
    return None


def _rank(members: Sequence[Member], asked: str | None) -> Ranking:
    """Rank one set on every criterion that applies, and choose the one that names its best."""
    as_fitted = {member.name: member.as_fitted for member in members}
    largest = max(as_fitted.values(), key=lambda fit: fit.k)
    shared_doubt = _standing_doubt(members)
    is_crowded = any(evidence.is_crowded(fit) for fit in as_fitted.values())

    keys = ["aic", "aicc", "bic"]
    dispersion = None
    quasi_key = _quasi_criterion(members, asked)
    if quasi_key:
        keys.append(quasi_key)
        # One dispersion, the largest model's, serves them all (Burnham and Anderson, 2002).
        estimated = dispersion_of(_largest(members).fit)
        dispersion = criterion_dispersion(_largest(members).fit)
        members = [
            replace(member, fit=with_dispersion(member.fit, estimated)) for member in members
        ]

    standings: dict[str, dict[str, Standing]] = {}
    doubts: dict[str, Topic] = {}
    for key in keys:
        values = _ascending_values(members, key)
        if not values:
            continue
        # A grade rests on the assumptions of the lowest model, or of the one that gave ĉ.
        lowest = as_fitted[next(iter(values))]
        judged = largest if quasi_key else lowest
        doubt = shared_doubt or evidence.criterion_doubt(key, judged, crowded=is_crowded)
        if doubt:
            doubts[key] = doubt
        standings[key] = _standings(values, key, graded=not doubt)

    if quasi_key and (asked is None or "aic" not in standings):
        criterion = quasi_key
    elif asked:
        criterion = asked
    elif is_crowded and len(standings.get("aicc", ())) == len(members):
        criterion = "aicc"
    else:
        criterion = "aic"
    needs_tests = asked is None and shared_doubt in DEPENDENT
    is_mixed = largest.find(Variances) is not None
    heeds_tests = asked is None and (is_mixed or shared_doubt is Topic.UNGRADED_HETEROSCEDASTIC)
    return Ranking(members, criterion, standings, doubts, dispersion, needs_tests, heeds_tests)


class Rankings(Comparability):
    """Ranks every comparable set among some models.

    With no `criterion`, each set has AIC or the variant of it that its data call for.
    """

    def __init__(self, fits: Mapping[str, Fit], criterion: str | None) -> None:
        super().__init__(fits)
        self.criterion = criterion
        asked = CRITERIA[criterion] if criterion else None
        self._all = [_rank(members, asked) for members in self.sets]
        self.ranked: list[Ranking] = []
        for ranking in self._all:
            self.members |= {member.name: member for member in ranking.members}
            is_isolated = len(ranking.members) == 1 and len(fits) > 1  # it has beaten nothing
            if ranking.standings and not is_isolated:
                self.ranked.append(ranking)

        is_quasi = criterion in (*QUASI, "qic")
        if is_quasi and not any(criterion in ranking.standings for ranking in self._all):
            raise OptionError(
                f"criterion={criterion!r} ranks none of these models: QAIC takes Poisson or "
                'binomial models of one family, and QIC takes GEE. Use "aic" or "bic".'
            )

    def unranked(self) -> list[Apart]:
        """Return the models that are comparable but have no place, grouped by the reason."""
        names_by_reason: dict[Note, list[str]] = {}
        for ranking in self._all:
            if len(ranking.members) == 1:
                continue
            for member in ranking.members:
                _, why_undefined = METRICS[ranking.criterion].compute(member.fit)
                if why_undefined:
                    reason = Note(Topic.UNDEFINED, (why_undefined,))
                elif not member.fit.flaws.converged:
                    reason = Note(Topic.NOT_CONVERGED)
                else:
                    continue
                names_by_reason.setdefault(reason, []).append(member.name)
        return [Apart(names, [], reason) for reason, names in names_by_reason.items()]

    @property
    def whole(self) -> Ranking | None:
        """Return the ranking that places every model, if there is one."""
        for ranking in self.ranked:
            if len(ranking.order) == len(self.members):
                return ranking
        return None

    @property
    def best(self) -> str | None:
        return self.whole.best if self.whole else None

    def representatives(self) -> list[str]:
        """Return a model for each response: the lowest on its criterion, or else the largest."""
        lowest = {ranking.order[0] for ranking in self.ranked if ranking.order}

        def preference(member: Member) -> tuple[bool, bool, float]:
            return member.name in lowest, member.fit.flaws.converged, np.nan_to_num(member.fit.k)

        return [max(members, key=preference).name for members in self.responses]

    @cached_property
    def tests(self) -> list[NestedTest]:
        return [test for ranking in self._all for test in ranking.tests]

    def leaders(self, metric: Metric, values: Mapping[str, float]) -> set[str]:
        """Return the best models on a metric, within each group that it can tell apart."""
        if metric.better is None:
            return set()
        leaders: set[str] = set()
        for members in self._groups_for(metric):
            if _can_tell_apart(metric, members):
                leaders |= _leaders_among(members, metric, values)
        return leaders

    def _groups_for(self, metric: Metric) -> Sequence[Sequence[Member]]:
        """Return the groups that share what a metric needs, without those whose AIC is in doubt."""
        if metric.compares == "response":
            return self.responses
        if metric.key in CRITERIA:
            key = CRITERIA[metric.key]
        elif metric.form == "criterion":
            key = "aic"  # the log-likelihood and its like rest on the same assumptions
        else:
            return [ranking.members for ranking in self._all]
        return [ranking.members for ranking in self._all if key not in ranking.doubts]


def _can_tell_apart(metric: Metric, members: Sequence[Member]) -> bool:
    if metric.compares == "family" and len({member.family for member in members}) > 1:
        return False
    if metric.group == "Explained variation":  # the weights define the variation to be explained
        return all(same_weights(members[0], member) for member in members)
    return True


def _leaders_among(
    members: Sequence[Member], metric: Metric, values: Mapping[str, float]
) -> set[str]:
    """Return the models that tie for the best value, or none if they all do."""
    scores = {}  # higher is better
    for member in members:
        value = values[member.name]
        # Least squares always fits better than instruments do, which says nothing for it.
        if member.fit.flaws.converged and not member.fit.find(Instruments) and math.isfinite(value):
            scores[member.name] = value if metric.better == "higher" else -value
    top = max(scores.values(), default=0.0)
    tied = {name for name, score in scores.items() if top - score <= RELATIVE_TIE * abs(top)}
    return tied if len(tied) < len(scores) else set()
