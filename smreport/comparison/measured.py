"""Several models' metrics on common terms, beside their ranks."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from smreport.comparison.ranking import Rankings, Standing
from smreport.comparison.sets import Member
from smreport.metrics import METRICS, Metric, MetricChoice, choose, evidence, measure
from smreport.metrics.catalogue import Measured
from smreport.metrics.likelihood import QUASI
from smreport.metrics.metric import NEVER, Need
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.model.thresholds import Grade

_NO_COUNTERPART = Need(NEVER.met, "there is no counterpart in the original units")
# Tests against the null and near-duplicates of other rows do not help to choose a model.
_NOT_COMPARED = ("mse", "f_statistic", "f_p", "lr_chi2", "lr_df", "lr_p", "deviance")
_UNRANKED = Standing(value=math.nan, delta=math.nan)


def against_null(fit: Fit, bic_prime: float) -> tuple[Grade, bool] | None:
    """Return the grade of BIC′ and whether it favours the model, or None if it has no grade."""
    if math.isnan(bic_prime) or bic_prime == 0:
        return None
    if not fit.flaws.converged or evidence.doubt(fit):
        return None
    return thresholds.grade(bic_prime, thresholds.BIC_BANDS), bic_prime < 0


class Compared:
    """Holds every number of a comparison: each model's metrics, and its standing in its set."""

    def __init__(
        self, fits: Mapping[str, Fit], metrics: MetricChoice, criterion: str | None
    ) -> None:
        self.rankings = Rankings(fits, criterion)
        self.asked = metrics is not None
        self.metrics = choose(metrics, list(self.rankings.fits.values()))
        if not self.asked:
            self.metrics = [metric for metric in self.metrics if metric.key not in _NOT_COMPARED]
            self.metrics += [METRICS[key] for key in QUASI if key in self.standings]

    def _metrics_for(self, member: Member) -> Sequence[Metric]:
        """Return the metrics, with the true reason for each that a back-transformed model lost."""
        if member.transform is None:
            return self.metrics
        metrics = []
        for metric in self.metrics:
            if metric.unmet(member.fit) == metric.unmet(member.as_fitted):
                metrics.append(metric)
            else:
                metrics.append(replace(metric, needs=(_NO_COUNTERPART,)))
        return metrics

    @cached_property
    def measured(self) -> dict[str, Measured]:
        return {
            name: measure(member.fit, self._metrics_for(member))
            for name, member in self.rankings.members.items()
        }

    def values(self, key: str) -> dict[str, float]:
        """Return one metric's value for each model."""
        return {name: measured.values[key] for name, measured in self.measured.items()}

    @cached_property
    def standings(self) -> dict[str, dict[str, Standing]]:
        """Return the standings in all the sets, by criterion and then by model."""
        standings: dict[str, dict[str, Standing]] = {"aic": {}, "aicc": {}, "bic": {}}
        for ranking in self.rankings.ranked:
            for key, by_model in ranking.standings.items():
                standings.setdefault(key, {}).update(by_model)
        return standings

    @cached_property
    def set_numbers(self) -> dict[str, int]:
        """Return the number, from 1, of the set that each ranked model is in."""
        numbers = {}
        for number, ranking in enumerate(self.rankings.ranked, start=1):
            for member in ranking.members:
                numbers[member.name] = number
        return numbers

    @cached_property
    def against_null(self) -> dict[str, tuple[Grade, bool]]:
        """Return the grade of each model's BIC′, where that is shown and may be graded."""
        if not any(metric.key == "bic_prime" for metric in self.metrics):
            return {}
        grades = {}
        for name, bic_prime in self.values("bic_prime").items():
            grade = against_null(self.rankings.members[name].as_fitted, bic_prime)
            if grade is not None:
                grades[name] = grade
        return grades

    def columns(self) -> dict[str, list[Any]]:
        """Return every number as the columns of a data frame, in the models' order."""
        columns: dict[str, list[Any]] = {}
        for metric in self.metrics:
            columns[metric.key] = list(self.values(metric.key).values())
        for key, by_model in self.standings.items():
            standings = [by_model.get(name, _UNRANKED) for name in self.rankings.members]
            columns[f"delta_{key}"] = [standing.delta for standing in standings]
            columns[f"weight_{key}"] = [standing.weight for standing in standings]
            columns[f"evidence_{key}"] = [
                standing.evidence.value if standing.evidence else None for standing in standings
            ]
            if key == "bic":
                columns["bayes_factor"] = [standing.bayes_factor for standing in standings]
        return columns
