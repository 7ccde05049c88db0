"""Ranks each comparable set of models, and records why the others are apart."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from smreport.comparison.comparability import Apart, Comparability
from smreport.comparison.nested import NestedTest, nested_tests
from smreport.comparison.sets import Member, same_weights
from smreport.core import thresholds
from smreport.core.fit import Fit
from smreport.core.glm import Glm
from smreport.core.lazy import lazy
from smreport.core.notes import Note, Topic
from smreport.core.thresholds import Grade
from smreport.errors import OptionError
from smreport.metrics import METRICS, Metric
from smreport.metrics.likelihood import HAS_QAIC, IS_GEE, dispersion_of, with_dispersion

CRITERIA = {
    "aic": "aic",
    "aicc": "aicc",
    "bic": "bic",
    "bic_prime": "bic",
    "qaic": "qaic",
    "qic": "qic",
}


@dataclass(frozen=True)
class Standing:
    value: float
    delta: float
    weight: float
    evidence: Grade

    @property
    def bayes_factor(self) -> float:
        """For the best model against this one, when the criterion is BIC."""
        return math.exp(self.delta / 2) if self.delta < 1400 else math.inf


@dataclass(frozen=True, eq=False)
class Ranking:
    """One set of models whose likelihoods can be compared."""

    members: Sequence[Member]
    criterion: str
    standings: dict[str, dict[str, Standing]]  # by criterion, then by model from the best
    dispersion: float | None

    @property
    def order(self) -> list[str]:
        """The models that the criterion places, from the best."""
        return list(self.standings.get(self.criterion, ()))

    def best(self, criterion: str | None = None) -> str | None:
        return next(iter(self.standings.get(criterion or self.criterion, ())), None)


def _standings(members: Sequence[Member], key: str) -> dict[str, Standing]:
    values = {member.name: METRICS[key].compute(member.fit)[0] for member in members}
    ranked = sorted((name for name in values if np.isfinite(values[name])), key=values.__getitem__)
    if len(ranked) < min(2, len(members)) or not ranked:
        return {}
    deltas = np.array([values[name] for name in ranked]) - values[ranked[0]]
    weights = np.exp(-deltas / 2)
    bands = thresholds.BIC_BANDS if key == "bic" else thresholds.AIC_BANDS
    return {
        name: Standing(
            values[name], delta, weight, thresholds.grade(delta, bands) if place else Grade.BEST
        )
        for place, (name, delta, weight) in enumerate(
            zip(ranked, deltas.tolist(), (weights / weights.sum()).tolist(), strict=True)
        )
    }


def _quasi_criterion(members: Sequence[Member], asked: str) -> tuple[str, float] | None:
    """QIC or QAIC where it applies, and the dispersion of the largest model."""
    largest = max(members, key=lambda member: member.fit.k).fit
    assert largest.likelihood
    if IS_GEE.met(largest):
        return "qic", dispersion_of(largest)
    families = {(glm := member.fit.find(Glm)) and glm.family for member in members}
    p = largest.sample
    if (
        len(families) > 1
        or (p.outcome == "binary" and p.trials is None and largest.likelihood.kind == "mass")
        or not HAS_QAIC.met(largest)
    ):
        return None
    dispersion = dispersion_of(largest)
    wanted = largest.likelihood.kind == "quasi" or asked == "qaic"
    return ("qaic", dispersion) if wanted or dispersion >= thresholds.OVERDISPERSION else None


def _rank(members: Sequence[Member], criterion: str) -> Ranking:
    keys, dispersion = ["aic", "aicc", "bic"], None
    if quasi := _quasi_criterion(members, criterion):
        key, dispersion = quasi
        keys.append(key)
        members = [replace(m, fit=with_dispersion(m.fit, quasi[1])) for m in members]
    standings = {key: found for key in keys if (found := _standings(members, key))}
    if quasi and "aic" not in standings:
        criterion = quasi[0]
    return Ranking(members, criterion, standings, dispersion)


class Rankings(Comparability):
    def __init__(self, fits: Mapping[str, Fit], criterion: str) -> None:
        super().__init__(fits)
        self.criterion = criterion
        rankings = [_rank(members, CRITERIA[criterion]) for members in self.sets]
        self.members |= {m.name: m for ranking in rankings for m in ranking.members}
        # A model alone in its set has beaten nothing.
        self.ranked = [
            r for r in rankings if r.standings and (len(r.members) > 1 or len(fits) == 1)
        ]

        if criterion in ("qaic", "qic") and not any(criterion in r.standings for r in rankings):
            raise OptionError(
                f"criterion={criterion!r} ranks none of these models: QAIC takes Poisson or "
                'binomial models of one family, and QIC takes GEE. Use "aic" or "bic".'
            )

    def unranked(self) -> list[Apart]:
        """As `apart`, for models that are comparable but have no value of the criterion."""
        placed = {name for r in self.ranked for name in r.order}
        reasons: dict[str, list[str]] = {}
        for member in (member for members in self.sets if len(members) > 1 for member in members):
            if member.name not in placed:
                metric = METRICS[CRITERIA[self.criterion]]
                if reason := metric.compute(self.fits[member.name])[1]:
                    reasons.setdefault(reason, []).append(member.name)
        return [
            Apart(names, [], Note(Topic.UNDEFINED, (reason,))) for reason, names in reasons.items()
        ]

    @property
    def best(self) -> str | None:
        whole = [r for r in self.ranked if len(r.order) == len(self.members)]
        return whole[0].best() if whole else None

    @lazy
    def tests(self) -> list[NestedTest]:
        sound = (
            [m for m in members if m.fit.likelihood and m.fit.likelihood.kind != "restricted"]
            for members in self.sets
        )
        return [test for members in sound for test in nested_tests(members)]

    def leaders(self, metric: Metric, values: Mapping[str, float]) -> set[str]:
        """The best models on a metric, within each group that it can tell apart."""
        if metric.better is None:
            return set()
        groups = self.responses if metric.compares == "response" else self.sets
        found: set[str] = set()
        for members in groups:
            if metric.compares == "family" and len({member.family for member in members}) > 1:
                continue
            if metric.key.startswith("r2") and not all(
                same_weights(members[0], m) for m in members
            ):
                continue
            sign = 1 if metric.better == "higher" else -1
            scores = {m.name: sign * values[m.name] for m in members if np.isfinite(values[m.name])}
            top = max(scores.values(), default=0.0)
            tied = {name for name, score in scores.items() if top - score <= 1e-10 * abs(top)}
            found |= tied if len(tied) < len(scores) else set()
        return found
