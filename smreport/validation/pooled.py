"""Cross-validation: metrics on pooled out-of-fold predictions, with jackknife standard errors."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from smreport.comparison.sets import Member
from smreport.core.arrays import Array, Index, floats
from smreport.core.capabilities import require
from smreport.core.fit import Fit
from smreport.core.lazy import lazy
from smreport.core.notes import Note, Topic
from smreport.metrics import Metric, measure
from smreport.metrics.catalogue import Measured
from smreport.validation.bootstrap import replicate
from smreport.validation.held_out import best_on, deciding
from smreport.validation.out_of_fold import NotValidated, folds_of, out_of_fold, reordered
from smreport.validation.splits import Plan


@dataclass(frozen=True, eq=False)
class Scores:
    """One model's metrics, and the same with each block of folds left out in turn."""

    fit: Fit  # with the out-of-fold predictions
    measured: Measured
    in_sample: dict[str, float]
    replicates: dict[str, Array]


def jackknife_se(replicates: Array) -> float:
    count = len(replicates)
    return float(np.sqrt((count - 1) * replicates.var())) if count > 1 else np.nan


class Validated:
    def __init__(
        self,
        members: Sequence[Member],
        metrics: Sequence[Metric],
        plan: Plan,
        executor: Executor | None,
    ) -> None:
        """`members` share a response, and `plan` is in the row order of the first."""
        self.members, self.metrics, self.plan = members, metrics, plan
        splits, size = plan.splits, len(members[0].as_fitted.sample.observed)
        self.rows: Index = (
            np.arange(size) if splits is None else np.concatenate([s.test for s in splits])
        )
        refitters = [folds_of(member.name, member.as_fitted, splits) for member in members]
        self.predicted: dict[str, Array] = {}
        self.problems: dict[str, list[Note]] = {}
        for member, refitter in zip(members, refitters, strict=True):
            order, own = member.order, splits
            if splits is not None and not isinstance(order, slice):
                own = reordered(splits, order)
            predicted, failed = out_of_fold(refitter, member.as_fitted, own, executor, member.name)
            predicted = predicted[order] if splits is None else predicted
            if member.transform:
                predicted = member.transform.undo(predicted)
            self.predicted[member.name] = predicted
            self.problems[member.name] = _problems(
                predicted, failed, size if splits is None else len(splits)
            )
        finite = {
            name: np.isfinite(found.reshape(len(found), -1)).all(axis=1)
            for name, found in self.predicted.items()
        }
        self.scored = np.logical_and.reduce(list(finite.values()))
        if self.scored.sum() < 2:
            raise NotValidated(
                min(finite, key=lambda name: finite[name].sum()),
                "No fold could be scored, because the refits have no finite estimates or the test "
                "rows have levels that the training rows lack. Simplify the model, use more "
                "folds, or drop the fixed effects of the groups that are held out.",
            )

    @lazy
    def _blocks(self) -> Index:
        """For each scored prediction, the first fold that tested its row; merged if many."""
        splits, size = self.plan.splits, len(self.members[0].as_fitted.sample.observed)
        fold = self.rows
        if splits is not None:
            fold = np.repeat(np.arange(len(splits)), [len(split.test) for split in splits])
            if len(self.rows) > size or np.bincount(self.rows).max() > 1:
                first = np.empty(size, np.intp)
                first[self.rows[::-1]] = fold[::-1]
                fold = first[self.rows]
        fold = fold[self.scored] % max(10, 1_000_000 // len(fold))
        numbers: Index = np.cumsum(np.bincount(fold) > 0) - 1
        return np.asarray(numbers[fold])

    @lazy
    def scores(self) -> dict[str, Scores]:
        with np.errstate(all="ignore"):
            return {member.name: self._score(member) for member in self.members}

    def _score(self, member: Member) -> Scores:
        rows = self.rows[self.scored]
        rows = rows if isinstance(member.order, slice) else member.order[rows]
        sample = member.fit.sample.take(rows).predicting(self.predicted[member.name][self.scored])
        notes = [*self.problems[member.name], *require(member.fit.predictor, "Validation")().notes]
        notes += (
            [Note(Topic.BACK_TRANSFORMED, (member.transform.name,))] if member.transform else []
        )
        general = [note for note in member.fit.notes if isinstance(note, str) or not note.metrics]
        fit = replace(member.fit, predictions=sample, notes=[*notes, *general])
        measured, blocks = measure(fit, self.metrics), self._blocks

        def without(batch: range) -> Array:
            kept = floats(blocks[:, None] != batch)
            return kept if sample.frequency is None else kept * sample.frequency[:, None]

        defined = [metric for metric in self.metrics if np.isfinite(measured.values[metric.key])]
        replicates = replicate(sample, defined, int(blocks.max()) + 1, without)
        in_sample = {m.key: m.compute(member.fit)[0] for m in self.metrics}
        return Scores(fit, measured, in_sample, replicates)

    def se(self, name: str, key: str) -> float:
        return jackknife_se(self.scores[name].replicates.get(key, np.empty(0)))

    def leader(self, metric: Metric) -> str | None:
        values = {name: scores.measured.values[metric.key] for name, scores in self.scores.items()}
        return best_on(metric, values, {name: scores.fit for name, scores in self.scores.items()})

    def behind(self, name: str, metric: Metric) -> tuple[float, float]:
        """The difference from the best model, and its paired standard error."""
        leader, key = self.leader(metric), metric.key
        if leader is None:
            return np.nan, np.nan
        ours, best = self.scores[name], self.scores[leader]
        difference = ours.measured.values[key] - best.measured.values[key]
        if key not in ours.replicates:
            return difference, np.nan
        return difference, jackknife_se(ours.replicates[key] - best.replicates[key])

    def records(self) -> dict[str, dict[str, float]]:
        """Every number, by model and then by its column in `to_frame()`."""
        records = {}
        for name, scores in self.scores.items():
            record = records[name] = dict(scores.measured.values)
            for metric in self.metrics:
                key, (delta, delta_se) = metric.key, self.behind(name, metric)
                record |= {
                    f"se_{key}": self.se(name, key),
                    f"in_sample_{key}": scores.in_sample[key],
                }
                record |= {f"delta_{key}": delta, f"se_delta_{key}": delta_se}
        return records

    @lazy
    def deciding(self) -> Metric | None:
        return deciding(self.metrics, (scores.measured for scores in self.scores.values()))


def _problems(predicted: Array, failed: int, refits: int) -> list[Note]:
    missing = int((~np.isfinite(predicted.reshape(len(predicted), -1)).all(axis=1)).sum())
    if failed:
        return [Note(Topic.REFITS_FAILED, (missing, failed, refits))]
    return [Note(Topic.NOT_ESTIMABLE, (missing,))] if missing else []
