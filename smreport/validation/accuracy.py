"""Measures models on the same unseen rows, with jackknife standard errors, and names the best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from smreport.metrics import Metric, measure
from smreport.metrics.catalogue import Measured
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, Index
from smreport.validation.jackknife import jackknife_variance, without_each_block

_PREFERRED_LOSSES = ("log_loss", "pinball_loss", "rmse")  # for naming the best model, in order
ROUNDING = 1e-9  # a lead that is this small a share of the metric is no lead


class Lead(NamedTuple):
    """This is the best model's lead over its closest rival."""

    rival: str
    gap: float
    se: float
    is_real: bool | None  # None where that cannot be judged


def _comparable_as(fit: Fit, metric: Metric) -> object:
    """Return a key that is equal for the models that this metric can rank."""
    if metric.compares == "likelihood":
        return fit.likelihood.kind if fit.likelihood else fit.likelihood
    if metric.compares == "family":
        return fit.estimator
    return None


@dataclass(frozen=True, eq=False)
class Accuracy:
    """This compares models by their predictions for the same unseen rows.

    Each of `blocks` cuts the predictions into independent parts, for a jackknife. There are two
    if clusters are crossed, and then their variances add up.
    """

    fits: Mapping[str, Fit]  # with the predictions for the unseen rows
    trained: Mapping[str, Fit]  # with those for the rows that each was fitted to
    metrics: Sequence[Metric]
    blocks: Sequence[Index]
    can_judge: bool  # whether the standard errors are sound enough to test a lead
    inflation: float = 1  # multiplies the variances

    @cached_property
    def measured(self) -> dict[str, Measured]:
        return {name: measure(fit, self.metrics) for name, fit in self.fits.items()}

    def value(self, name: str, metric: Metric) -> float:
        """Return a model's metric on the unseen rows."""
        return self.measured[name].values[metric.key]

    def in_sample(self, name: str, metric: Metric) -> float:
        """Return a model's metric on the rows that it was fitted to."""
        return metric.compute(self.trained[name])[0]

    def _without_each_block(self, name: str, blocks: Index) -> dict[str, Array]:
        """Return a model's jackknife replicates, by the metric's key."""
        sample = self.fits[name].required_predictions
        defined = [metric for metric in self.metrics if np.isfinite(self.value(name, metric))]
        return without_each_block(sample, defined, blocks)

    @cached_property
    def _replicates(self) -> list[dict[str, dict[str, Array]]]:
        """For each way of blocking, the replicates by model and then by metric."""
        return [
            {name: self._without_each_block(name, blocks) for name in self.fits}
            for blocks in self.blocks
        ]

    def se(self, name: str, metric: Metric, less: str | None = None) -> float:
        """Return the standard error of a model's metric, or of its difference from another's."""
        undefined = np.full(1, np.nan)
        variance = 0.0
        for by_model in self._replicates:
            replicates = by_model[name].get(metric.key, undefined)
            if less is not None:
                replicates = replicates - by_model[less].get(metric.key, undefined)
            variance += jackknife_variance(replicates)
        return float(np.sqrt(self.inflation * variance))

    @cached_property
    def _converged(self) -> list[str]:
        return [name for name, fit in self.fits.items() if fit.flaws.converged]

    def leader(self, metric: Metric) -> str | None:
        """Name the model that does best on a metric, if the metric can rank them."""
        names = [name for name in self._converged if np.isfinite(self.value(name, metric))]
        kinds = {_comparable_as(self.fits[name], metric) for name in names}
        if len(kinds) != 1 or metric.better is None:
            return None
        best_of = max if metric.better == "higher" else min
        return best_of(names, key=lambda name: self.value(name, metric))

    def behind(self, name: str, metric: Metric) -> tuple[float, float]:
        """Return a model's difference from the leader, and its paired standard error."""
        leader = self.leader(metric)
        if leader is None:
            return np.nan, np.nan
        difference = self.value(name, metric) - self.value(leader, metric)
        return difference, self.se(name, metric, less=leader)

    @cached_property
    def deciding(self) -> Metric | None:
        """The metric that names the best model: a preferred loss, or any that all models have."""
        usable = {}
        for metric in self.metrics:
            if metric.better and all(np.isfinite(self.value(name, metric)) for name in self.fits):
                usable[metric.key] = metric
        for key in _PREFERRED_LOSSES:
            if key in usable:
                return usable[key]
        return next(iter(usable.values()), None)

    @cached_property
    def best(self) -> str | None:
        return self.leader(self.deciding) if self.deciding else None

    @cached_property
    def lead(self) -> Lead | None:
        """The best model's lead over the rival that is fewest standard errors behind.

        It is real if a paired t test says so, on one degree of freedom fewer than the blocks.
        """
        metric = self.deciding
        rivals = [name for name in self._converged if name != self.best]
        if not (metric and self.best and rivals):
            return None

        def t_statistic(name: str) -> float:
            difference, se = self.behind(name, metric)
            return float(np.nan_to_num(np.divide(abs(difference), se)))

        rival = min(rivals, key=t_statistic)
        difference, se = self.behind(rival, metric)
        gap = float(abs(difference))
        if not self.can_judge or np.isnan(se):
            return Lead(rival, gap, se, is_real=None)
        df = min(int(blocks.max()) for blocks in self.blocks)
        critical = special.stdtrit(df, 1 - thresholds.LEAD_LEVEL / 2)
        noise = critical * se + ROUNDING * abs(self.value(rival, metric))
        return Lead(rival, gap, se, is_real=bool(gap > noise))

    def is_optimistic(self, name: str, metric: Metric) -> bool:
        """Say whether the loss in sample is lower by a margin that matters."""
        if metric.better != "lower":
            return False
        return self.value(name, metric) >= thresholds.OPTIMISM * self.in_sample(name, metric)

    def records(self) -> dict[str, dict[str, float]]:
        """Return every number, by model and then by its column in `to_frame()`."""
        records = {}
        for name, measured in self.measured.items():
            record = dict(measured.values)
            for metric in self.metrics:
                record[f"se_{metric.key}"] = self.se(name, metric)
                record[f"in_sample_{metric.key}"] = self.in_sample(name, metric)
                if metric.better:
                    difference, se = self.behind(name, metric)
                    record[f"delta_{metric.key}"] = difference
                    record[f"se_delta_{metric.key}"] = se
            records[name] = record
        return records
