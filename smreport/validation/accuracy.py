"""Models' metrics on the same unseen rows, with jackknife standard errors, and who leads."""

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
from smreport.numerics.arrays import Array, Index, floats
from smreport.validation.bootstrap import replicate

_LOSSES = ("log_loss", "pinball_loss", "rmse")  # the most fitting first


class Lead(NamedTuple):
    """Of the best model over its closest rival. `is_real` is None where that cannot be judged."""

    rival: str
    gap: float
    se: float
    is_real: bool | None


def _kind(fit: Fit, metric: Metric) -> object:
    """Equal for the models that the metric can tell apart."""
    if metric.compares == "likelihood":
        return fit.likelihood and fit.likelihood.kind
    return fit.estimator if metric.compares == "family" else None


@dataclass(frozen=True, eq=False)
class Accuracy:
    """`fits` hold the predictions for unseen rows, and `trained` those for their own rows.

    Each of `blocks` cuts the predictions into independent parts, for a jackknife of its own; their
    variances add up, and are multiplied by `inflation`.
    """

    fits: Mapping[str, Fit]
    trained: Mapping[str, Fit]
    metrics: Sequence[Metric]
    blocks: Sequence[Index]
    can_judge: bool
    inflation: float = 1

    @cached_property
    def measured(self) -> dict[str, Measured]:
        return {name: measure(fit, self.metrics) for name, fit in self.fits.items()}

    def value(self, name: str, metric: Metric) -> float:
        return self.measured[name].values[metric.key]

    def in_sample(self, name: str, metric: Metric) -> float:
        return metric.compute(self.trained[name])[0]

    def _without_each(self, name: str, blocks: Index) -> dict[str, Array]:
        sample = self.fits[name].required_predictions

        def without(batch: range) -> Array:
            kept = floats(blocks[:, None] != batch)
            return kept if sample.frequency is None else kept * sample.frequency[:, None]

        defined = [metric for metric in self.metrics if np.isfinite(self.value(name, metric))]
        return replicate(sample, defined, int(blocks.max()) + 1, without)

    @cached_property
    def _replicates(self) -> dict[str, list[dict[str, Array]]]:
        return {name: [self._without_each(name, own) for own in self.blocks] for name in self.fits}

    def se(self, name: str, metric: Metric, less: str | None = None) -> float:
        """Of a model's metric, or of its difference from another's."""
        variance, missing = 0.0, np.full(1, np.nan)
        for way, own in enumerate(self._replicates[name]):
            values = own.get(metric.key, missing)
            if less is not None:
                values = values - self._replicates[less][way].get(metric.key, missing)
            variance += (len(values) - 1 or np.nan) * values.var()
        return float(np.sqrt(self.inflation * variance))

    def leader(self, metric: Metric) -> str | None:
        sound = (name for name, fit in self.fits.items() if fit.flaws.converged)
        values = {name: value for name in sound if np.isfinite(value := self.value(name, metric))}
        kinds = {_kind(self.fits[name], metric) for name in values}
        if len(kinds) != 1 or metric.better is None:
            return None
        return (max if metric.better == "higher" else min)(values, key=values.__getitem__)

    def behind(self, name: str, metric: Metric) -> tuple[float, float]:
        """The difference from the best model, and its paired standard error."""
        if (leader := self.leader(metric)) is None:
            return np.nan, np.nan
        return self.value(name, metric) - self.value(leader, metric), self.se(name, metric, leader)

    @cached_property
    def deciding(self) -> Metric | None:
        """The metric that names the best model: the most fitting loss that all the models have."""
        usable = [
            metric
            for metric in self.metrics
            if metric.better and all(np.isfinite(self.value(name, metric)) for name in self.fits)
        ]
        return min(usable, key=lambda m: (*_LOSSES, m.key).index(m.key), default=None)

    @cached_property
    def best(self) -> str | None:
        return self.leader(self.deciding) if self.deciding else None

    @cached_property
    def lead(self) -> Lead | None:
        others = [
            name for name, fit in self.fits.items() if name != self.best and fit.flaws.converged
        ]
        if not (self.deciding and self.best and others):
            return None
        gaps = {name: np.abs(self.behind(name, self.deciding)) for name in others}
        rival = min(gaps, key=lambda name: np.nan_to_num(gaps[name][0] / gaps[name][1]))
        (gap, se), df = gaps[rival].tolist(), min(int(own.max()) for own in self.blocks)
        is_real = gap > special.stdtrit(df, 1 - thresholds.LEAD_LEVEL / 2) * se + 1e-9 * abs(
            self.value(rival, self.deciding)
        )
        return Lead(rival, gap, se, bool(is_real) if self.can_judge and se >= 0 else None)

    def is_optimistic(self, name: str, metric: Metric) -> bool:
        """Whether the loss in sample is lower by a margin that matters."""
        inside = self.in_sample(name, metric)
        return metric.better == "lower" and self.value(name, metric) >= thresholds.OPTIMISM * inside

    def records(self) -> dict[str, dict[str, float]]:
        """Every number, by model and then by its column in `to_frame()`."""
        records = {name: dict(measured.values) for name, measured in self.measured.items()}
        for name, record in records.items():
            for metric in self.metrics:
                key, (delta, delta_se) = metric.key, self.behind(name, metric)
                record |= {
                    f"se_{key}": self.se(name, metric),
                    f"in_sample_{key}": self.in_sample(name, metric),
                }
                if metric.better:
                    record |= {f"delta_{key}": delta, f"se_delta_{key}": delta_se}
        return records


def merged(blocks: Index) -> Index:
    """Numbered from zero, and fewer if a jackknife over them all would be slow."""
    blocks = blocks % max(10, 1_000_000 // len(blocks))
    return np.asarray((np.cumsum(np.bincount(blocks) > 0) - 1)[blocks])
