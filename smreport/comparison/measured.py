"""Several models' metrics on common terms, beside their ranks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from smreport.comparison.ranking import Rankings, Standing
from smreport.comparison.sets import Member
from smreport.metrics import METRICS, Metric, MetricChoice, choose, evidence, measure
from smreport.metrics.catalogue import Measured
from smreport.metrics.likelihood import QUASI
from smreport.metrics.metric import NEVER, Need
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.model.thresholds import Grade

_NO_COUNTERPART = (Need(NEVER.met, "there is no counterpart in the original units"),)
# Tests against the null and near-duplicates of other rows do not help to choose a model.
_NOT_COMPARED = ("mse", "f_statistic", "f_p", "lr_chi2", "lr_df", "lr_p", "deviance")


def against_null(fit: Fit, bic_prime: float) -> tuple[Grade, bool] | None:
    """The grade of BIC′, and whether it is for the model; None where it may not be graded."""
    if not abs(bic_prime) > 0 or not fit.flaws.converged or evidence.doubt(fit):
        return None
    return thresholds.grade(bic_prime, thresholds.BIC_BANDS), bic_prime < 0


class Compared:
    def __init__(
        self, fits: Mapping[str, Fit], metrics: MetricChoice, criterion: str | None
    ) -> None:
        self.rankings, self.asked = Rankings(fits, criterion), metrics is not None
        self.metrics = choose(metrics, list(self.rankings.fits.values()))
        if metrics is None:
            used = {key for ranking in self.rankings.ranked for key in ranking.standings}
            self.metrics = [metric for metric in self.metrics if metric.key not in _NOT_COMPARED]
            self.metrics += [METRICS[key] for key in QUASI if key in used]

    def _metrics_for(self, member: Member) -> Sequence[Metric]:
        if member.transform is None:
            return self.metrics
        return [
            m
            if m.unmet(member.fit) == m.unmet(member.as_fitted)
            else replace(m, needs=_NO_COUNTERPART)
            for m in self.metrics
        ]

    @cached_property
    def measured(self) -> dict[str, Measured]:
        members = self.rankings.members
        return {name: measure(m.fit, self._metrics_for(m)) for name, m in members.items()}

    def values(self, key: str) -> dict[str, float]:
        return {name: found.values[key] for name, found in self.measured.items()}

    @cached_property
    def standings(self) -> dict[str, dict[str, Standing]]:
        """By criterion, and then by model."""
        found: dict[str, dict[str, Standing]] = {"aic": {}, "aicc": {}, "bic": {}}
        for ranking in self.rankings.ranked:
            for key, own in ranking.standings.items():
                found.setdefault(key, {}).update(own)
        return found

    @cached_property
    def set_numbers(self) -> dict[str, int]:
        ranked = enumerate(self.rankings.ranked, 1)
        return {member.name: number for number, ranking in ranked for member in ranking.members}

    @cached_property
    def against_null(self) -> dict[str, tuple[Grade, bool]]:
        members, shown = self.rankings.members, any(m.key == "bic_prime" for m in self.metrics)
        values = self.values("bic_prime").items() if shown else ()
        return {
            n: found for n, value in values if (found := against_null(members[n].as_fitted, value))
        }

    def columns(self) -> dict[str, list[Any]]:
        """Every number, in the models' order."""
        names = list(self.rankings.members)
        columns: dict[str, list[Any]] = {
            m.key: list(self.values(m.key).values()) for m in self.metrics
        }
        for key, standings in self.standings.items():
            own = [standings.get(name, Standing(np.nan, np.nan)) for name in names]
            columns[f"delta_{key}"] = [standing.delta for standing in own]
            columns[f"weight_{key}"] = [standing.weight for standing in own]
            columns[f"evidence_{key}"] = [s.evidence and s.evidence.value for s in own]
            if key == "bic":
                columns["bayes_factor"] = [standing.bayes_factor for standing in own]
        return columns
