"""Cross-validation: every model's out-of-fold predictions on the same splits."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from smreport.comparison.sets import Member
from smreport.metrics import MetricChoice
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.model.folds import Split
from smreport.model.notes import Note, Topic
from smreport.numerics.arrays import Array, Index, Mask, floats, pick
from smreport.validation.accuracy import Accuracy, merged
from smreport.validation.held_out import for_other_rows, like_for_like, notes_on_predictions
from smreport.validation.out_of_fold import Forecaster, FrameColumns, NotValidated, require_folds
from smreport.validation.splits import FoldRequest, plan


def _is_finite(predicted: Array) -> Mask:
    return np.asarray(np.isfinite(predicted.reshape(len(predicted), -1)).all(axis=1))


class Validated:
    """`members` share a response. `tested` has the row of each prediction, in the first's order."""

    def __init__(
        self, members: Sequence[Member], request: FoldRequest, selection: MetricChoice = None
    ) -> None:
        for member in members:
            require_folds(member)
        self.members, self.plan = members, plan(members, request)
        self.metrics = for_other_rows(selection, [member.fit for member in members])
        splits, self.size = self.plan.splits, len(members[0].fit.required_predictions.observed)
        self.tested: Index = (
            np.arange(self.size) if splits is None else np.concatenate([s.test for s in splits])
        )
        self.refits = self.size if splits is None else len(splits)
        forecasters = [Forecaster.of(member, self.metrics, self.refits) for member in members]
        self.columns: dict[str, FrameColumns] = {}
        self.failed: dict[str, int] = {}
        for member, forecaster in zip(members, forecasters, strict=True):
            own, order = splits, member.order
            if splits is not None and not isinstance(order, slice):
                own = [Split(order[held], order[test], copies) for held, test, copies in splits]
            found, self.failed[member.name] = forecaster.out_of_fold(
                own, request.executor, member.name
            )
            rows = order if splits is None else slice(None)
            self.columns[member.name] = found[0][rows], pick(found[1], rows), pick(found[2], rows)
        self.finite = {name: _is_finite(columns[0]) for name, columns in self.columns.items()}
        self.scored = np.logical_and.reduce(list(self.finite.values()))
        if self.scored.sum() < 2:
            raise NotValidated(
                min(self.finite, key=lambda name: self.finite[name].sum()),
                "No fold could be scored, because the refits have no finite estimates or the test "
                "rows have levels that the training rows lack. Simplify the model, use more "
                "folds, or drop the fixed effects of the groups that are held out.",
            )

    @cached_property
    def folds(self) -> Index:
        """The split that made each prediction."""
        if self.plan.splits is None:
            return self.tested
        return np.repeat(np.arange(self.refits), [len(split.test) for split in self.plan.splits])

    @cached_property
    def copies(self) -> Array | None:
        """How many of its row's copies each prediction is for, where the folds share them out."""
        shares = [split.copies for split in self.plan.splits or () if split.copies is not None]
        return np.concatenate(shares) if shares else None

    def _blocks(self) -> list[Index]:
        """The folds, or where they overlap, the first that tested each row."""
        dependence = self.plan.dependence
        if self.plan.leaks or len(dependence.blocks) > 1:
            return [codes[self.tested] for codes in dependence.blocks]
        if self.copies is not None and self.plan.folds:
            return [self.folds % self.plan.folds]
        if len(self.tested) == self.size and self.plan.splitter is None:
            return [self.folds]
        first = np.empty(self.size, np.intp)
        first[self.tested[::-1]] = self.folds[::-1]
        return [first[self.tested]]

    def _out_of_sample(self, member: Member) -> Fit:
        name, scored = member.name, slice(None) if self.scored.all() else self.scored
        rows = self.tested[scored]
        rows = rows if isinstance(member.order, slice) else member.order[rows]
        predicted, density, deviance = self.columns[name]
        own = member.fit.required_predictions
        sample = own.take(rows).predicting(predicted[scored])
        distinct = np.bincount(rows, minlength=self.size) > 0
        sample = replace(
            sample,
            frequency=sample.frequency if self.copies is None else self.copies[scored],
            log_density=pick(density, scored),
            unit_deviance=pick(deviance, scored),
            folds=self.folds[scored],
            unseen=float(own.sum(floats(distinct))),
        )
        notes = notes_on_predictions(member)
        if lost := len(np.unique(self.tested[~self.finite[name]])):
            failures = Note(Topic.REFITS_FAILED, (lost, self.failed[name], self.refits))
            notes.insert(0, failures if self.failed[name] else Note(Topic.NOT_ESTIMABLE, (lost,)))
        return replace(member.fit, predictions=sample, notes=notes)

    @cached_property
    def accuracy(self) -> Accuracy:
        return Accuracy(
            {member.name: self._out_of_sample(member) for member in self.members},
            {member.name: like_for_like(member) for member in self.members},
            self.metrics,
            [merged(blocks[self.scored]) for blocks in self._blocks()],
            not self.plan.leaks and self.plan.dependence.units >= thresholds.FEWEST_CLUSTERS,
            1 if self.copies is None else self.plan.repeats,
        )

    def by_row(self, name: str) -> Array:
        """A line for each time that the rows were tested. Copies of a row share their mean."""
        found = self.columns[name][0]
        found = found if found.ndim == 1 else found.argmax(axis=1) + 0 * found[:, 0]
        if self.copies is not None and self.plan.folds:
            places = self.tested + self.size * (self.folds * self.plan.repeats // self.refits)
            total, count = (
                np.bincount(places, v, self.size * self.plan.repeats)
                for v in (found * self.copies, self.copies)
            )
            return (total / count).reshape(-1, self.size)
        times = np.bincount(self.tested, minlength=self.size)
        lines = np.full((times.max(), self.size), np.nan)
        earlier = (
            0
            if len(lines) == 1
            else pd.Series(self.tested).groupby(self.tested).cumcount().to_numpy()
        )
        lines[earlier, self.tested] = found
        return lines
