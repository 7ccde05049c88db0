"""Ranks each comparable set of models, and grades the evidence where it can bear that."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from smreport.comparison.comparability import Apart, Comparability
from smreport.comparison.nested import NestedTest, nested_tests, tests_agree
from smreport.comparison.sets import Member, same_weights
from smreport.errors import OptionError
from smreport.estimates.dispersion import overdispersion
from smreport.likelihoods.glm import Glm
from smreport.likelihoods.instruments import Instruments
from smreport.metrics import METRICS, Metric, evidence
from smreport.metrics.likelihood import HAS_QAIC, IS_GEE, QUASI, dispersion_of, with_dispersion
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.model.notes import Note, Topic
from smreport.model.thresholds import Grade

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
DEPENDENT = (Topic.UNGRADED_CLUSTERED, Topic.UNGRADED_SERIAL, Topic.UNGRADED_WORKING)


@dataclass(frozen=True)
class Standing:
    """Where the criterion is not graded, there is no `weight` or `evidence`."""

    value: float
    delta: float
    weight: float = math.nan
    evidence: Grade | None = None

    @property
    def bayes_factor(self) -> float:
        """For the best model against this one, when the criterion is BIC."""
        if self.evidence is None:
            return math.nan
        return math.exp(self.delta / 2) if self.delta < 1400 else math.inf


@dataclass(frozen=True, eq=False)
class Ranking:
    """One set of models whose likelihoods can be compared."""

    members: Sequence[Member]
    criterion: str
    standings: dict[str, dict[str, Standing]]  # by criterion, then by model from the lowest
    doubts: dict[str, Topic]  # why a criterion is not graded
    dispersion: float | None
    needs_tests: bool  # its criterion cannot name the best model unless the tests agree

    @property
    def order(self) -> list[str]:
        """The models that the criterion places, from the lowest."""
        return list(self.standings.get(self.criterion, ()))

    @cached_property
    def tests(self) -> list[NestedTest]:
        return nested_tests(self.members)

    @property
    def _tests_agree(self) -> bool:
        units = min(member.fit.dependence.units for member in self.members)
        return len(self.order) == 1 or (
            units >= thresholds.FEWEST_CLUSTERS
            and tests_agree(self.order[0], self.order, self.tests)
        )

    @cached_property
    def best(self) -> str | None:
        order = self.order
        if not order or (self.needs_tests and not self._tests_agree):
            return None
        return order[0]


def _values(members: Sequence[Member], key: str) -> dict[str, float]:
    """From the lowest. A fit that did not converge has no maximum to be ranked by."""
    values = {m.name: METRICS[key].compute(m.fit)[0] for m in members if m.fit.flaws.converged}
    ranked = sorted((name for name in values if np.isfinite(values[name])), key=values.__getitem__)
    return {name: values[name] for name in ranked if len(ranked) >= min(2, len(members))}


def _standings(values: Mapping[str, float], key: str, *, graded: bool) -> dict[str, Standing]:
    deltas = np.array(list(values.values())) - min(values.values())
    pairs = zip(values.items(), deltas.tolist(), strict=True)
    if not graded:
        return {name: Standing(value, delta) for (name, value), delta in pairs}
    total, bands = float(np.exp(-deltas / 2).sum()), thresholds.bands_of(key)
    return {
        name: Standing(
            value,
            delta,
            math.exp(-delta / 2) / total,
            thresholds.grade(delta, bands) if delta > TIE else Grade.BEST,
        )
        for (name, value), delta in pairs
    }


def _quasi_criterion(members: Sequence[Member], asked: str | None) -> tuple[str, float] | None:
    """QIC or QAIC where it applies, and the dispersion of the largest model."""
    largest = max(members, key=lambda member: member.fit.k).fit
    assert largest.likelihood
    if IS_GEE.met(largest):
        return "qic", dispersion_of(largest)
    families = {(glm := member.fit.find(Glm)) and glm.family for member in members}
    is_quasi, p = largest.likelihood.kind == "quasi", largest.predictions
    if (
        len(families) > 1
        or not HAS_QAIC.met(largest)
        or (p and p.is_binary and p.trials is None and not is_quasi)
    ):
        return None
    wanted = is_quasi or asked in QUASI or overdispersion(largest)
    return ("qaicc" if asked == "qaicc" else "qaic", dispersion_of(largest)) if wanted else None


def _rank(members: Sequence[Member], asked: str | None) -> Ranking:
    fits = {member.name: member.as_fitted for member in members}
    shared_doubt = next(filter(None, map(evidence.standing_doubt, fits.values())), None)
    is_crowded = any(map(evidence.is_crowded, fits.values()))
    largest = max(fits.values(), key=lambda fit: fit.k)
    keys, quasi = ["aic", "aicc", "bic"], _quasi_criterion(members, asked)
    if quasi:
        keys.append(quasi[0])
        members = [replace(m, fit=with_dispersion(m.fit, quasi[1])) for m in members]

    def doubt(key: str, lowest: Fit) -> Topic | None:
        judged = largest if quasi else lowest
        return shared_doubt or evidence.criterion_doubt(key, judged, crowded=is_crowded)

    values = {key: found for key in keys if (found := _values(members, key))}
    doubts = {key: why for key, own in values.items() if (why := doubt(key, fits[next(iter(own))]))}
    standings = {key: _standings(own, key, graded=key not in doubts) for key, own in values.items()}
    criterion = asked or (
        "aicc" if is_crowded and len(values.get("aicc", ())) == len(fits) else "aic"
    )
    if quasi and (asked is None or "aic" not in values):
        criterion = quasi[0]
    needs_tests = asked is None and criterion != "qic" and shared_doubt in DEPENDENT
    return Ranking(members, criterion, standings, doubts, quasi and quasi[1], needs_tests)


class Rankings(Comparability):
    def __init__(self, fits: Mapping[str, Fit], criterion: str | None) -> None:
        """With no `criterion`, each set has AIC or the variant of it that its data call for."""
        super().__init__(fits)
        self.criterion = criterion
        self._all = [_rank(members, criterion and CRITERIA[criterion]) for members in self.sets]
        self.members |= {m.name: m for ranking in self._all for m in ranking.members}
        # A model alone in its set has beaten nothing.
        self.ranked = [
            r for r in self._all if r.standings and (len(r.members) > 1 or len(fits) == 1)
        ]
        if criterion in (*QUASI, "qic") and not any(criterion in r.standings for r in self._all):
            raise OptionError(
                f"criterion={criterion!r} ranks none of these models: QAIC takes Poisson or "
                'binomial models of one family, and QIC takes GEE. Use "aic" or "bic".'
            )

    def unranked(self) -> list[Apart]:
        """As `apart`, for models that are comparable but have no value of the criterion."""
        reasons: dict[Note, list[str]] = {}
        for ranking in self._all:
            for member in ranking.members if len(ranking.members) > 1 else ():
                reason = METRICS[ranking.criterion].compute(member.fit)[1]
                if reason or not member.fit.flaws.converged:
                    note = Note(Topic.UNDEFINED, (reason,)) if reason else Note(Topic.NOT_CONVERGED)
                    reasons.setdefault(note, []).append(member.name)
        return [Apart(names, [], reason) for reason, names in reasons.items()]

    @property
    def whole(self) -> Ranking | None:
        """The ranking that places every model, if there is one."""
        return next((r for r in self.ranked if len(r.order) == len(self.members)), None)

    @property
    def best(self) -> str | None:
        return self.whole.best if self.whole else None

    def representatives(self) -> list[str]:
        """For each response, the model that is best or lowest, or else the one that is largest."""
        tops = {name for ranking in self.ranked for name in ranking.order[:1]}
        return [
            max(
                members,
                key=lambda m: (m.name in tops, m.fit.flaws.converged, np.nan_to_num(m.fit.k)),
            ).name
            for members in self.responses
        ]

    @cached_property
    def tests(self) -> list[NestedTest]:
        return [test for ranking in self._all for test in ranking.tests]

    def leaders(self, metric: Metric, values: Mapping[str, float]) -> set[str]:
        """The best models on a metric, within each group that it can tell apart."""
        if metric.better is None:
            return set()
        groups: Sequence[Sequence[Member]] = self.responses
        if metric.compares != "response":
            key = CRITERIA.get(metric.key, "aic" if metric.form == "criterion" else "")
            groups = [ranking.members for ranking in self._all if key not in ranking.doubts]
        found: set[str] = set()
        for members in groups:
            if metric.compares == "family" and len({member.family for member in members}) > 1:
                continue
            if metric.group == "Explained variation" and not all(
                same_weights(members[0], m) for m in members
            ):
                continue
            sign = 1 if metric.better == "higher" else -1
            # Least squares always fits better than instruments do, which says nothing for it.
            sound = (
                m.name for m in members if m.fit.flaws.converged and not m.fit.find(Instruments)
            )
            signed = {name: sign * values[name] for name in sound if np.isfinite(values[name])}
            top = max(signed.values(), default=0.0)
            tied = {name for name, value in signed.items() if top - value <= 1e-7 * abs(top)}
            found |= tied if len(tied) < len(signed) else set()
        return found
