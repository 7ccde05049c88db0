"""Cross-validates several models of one response on the same splits."""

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
from smreport.numerics.arrays import Array, Index, floats
from smreport.validation.accuracy import Accuracy
from smreport.validation.held_out import for_other_rows, like_for_like, notes_on_predictions
from smreport.validation.jackknife import jackknife_blocks
from smreport.validation.out_of_fold import (
    Forecaster,
    NotValidated,
    OutOfFold,
    is_predicted,
    require_folds,
)
from smreport.validation.splits import FoldRequest, plan


class Validated:
    """This holds the out-of-fold predictions of `members`, which share a response.

    There is one prediction for each test row of each split, so a row may have several or none.
    `tested` has the row of each, in the first model's order. `scored` marks the predictions that
    every model could make, on which they are all compared.
    """

    def __init__(
        self, members: Sequence[Member], request: FoldRequest, selection: MetricChoice = None
    ) -> None:
        for member in members:
            require_folds(member)
        self.members = members
        self.plan = plan(members, request)
        self.metrics = for_other_rows(selection, [member.fit for member in members])
        self.size = len(members[0].fit.required_predictions.observed)
        if self.plan.splits is None:
            self.tested: Index = np.arange(self.size)
            self.refits = self.size
        else:
            self.tested = np.concatenate([split.test for split in self.plan.splits])
            self.refits = len(self.plan.splits)

        # Any model that cannot be validated is refused before another is refitted.
        forecasters = [Forecaster.of(member, self.metrics, self.refits) for member in members]
        self.out_of_fold: dict[str, OutOfFold] = {}
        self.failed: dict[str, int] = {}
        for member, forecaster in zip(members, forecasters, strict=True):
            predictions, failed = forecaster.out_of_fold(
                self._splits_for(member), request.executor, member.name
            )
            if self.plan.splits is None:
                predictions = predictions.take(member.order)
            self.out_of_fold[member.name] = predictions
            self.failed[member.name] = failed

        self.finite = {
            name: is_predicted(predictions.predicted)
            for name, predictions in self.out_of_fold.items()
        }
        self.scored = np.logical_and.reduce(list(self.finite.values()))
        if self.scored.sum() < 2:
            raise NotValidated(
                min(self.finite, key=lambda name: self.finite[name].sum()),
                "No fold could be scored, because the refits have no finite estimates or the test "
                "rows have levels that the training rows lack. Simplify the model, use more "
                "folds, or drop the fixed effects of the groups that are held out.",
            )

    def _splits_for(self, member: Member) -> list[Split] | None:
        """Return the splits in a model's own row order."""
        order = member.order
        if self.plan.splits is None or isinstance(order, slice):
            return self.plan.splits
        return [Split(order[held], order[test], copies) for held, test, copies in self.plan.splits]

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
        """Return each prediction's block, for each jackknife.

        The blocks are the folds if those are independent, and otherwise the clusters.
        """
        if not self.plan.has_independent_folds:
            return [clusters[self.tested] for clusters in self.plan.dependence.blocks]
        if self.copies is not None and self.plan.folds:
            return [self.folds % self.plan.folds]
        if len(self.tested) == self.size and self.plan.splitter is None:
            return [self.folds]
        # All of a row's predictions go with the first fold that tested it, which is written last.
        first_fold = np.empty(self.size, np.intp)
        first_fold[self.tested[::-1]] = self.folds[::-1]
        return [first_fold[self.tested]]

    def _notes(self, member: Member) -> list[Note | str]:
        notes = notes_on_predictions(member)
        unpredicted = len(np.unique(self.tested[~self.finite[member.name]]))
        failed = self.failed[member.name]
        if unpredicted and failed:
            notes.insert(0, Note(Topic.REFITS_FAILED, (unpredicted, failed, self.refits)))
        elif unpredicted:
            notes.insert(0, Note(Topic.NOT_ESTIMABLE, (unpredicted,)))
        return notes

    def _out_of_sample(self, member: Member) -> Fit:
        """Return a model's fit with its out-of-fold predictions in place of its fitted values."""
        scored = slice(None) if self.scored.all() else self.scored  # a slice makes no copies
        rows = self.tested[scored]
        if not isinstance(member.order, slice):
            rows = member.order[rows]
        out_of_fold = self.out_of_fold[member.name].take(scored)
        in_sample = member.fit.required_predictions
        sample = in_sample.take(rows).predicting(out_of_fold.predicted)
        was_tested = np.bincount(rows, minlength=self.size) > 0
        sample = replace(
            sample,
            frequency=sample.frequency if self.copies is None else self.copies[scored],
            log_density=out_of_fold.log_density,
            unit_deviance=out_of_fold.unit_deviance,
            folds=self.folds[scored],
            unseen=float(in_sample.sum(floats(was_tested))),
        )
        return replace(member.fit, predictions=sample, notes=self._notes(member))

    @cached_property
    def accuracy(self) -> Accuracy:
        has_enough_clusters = self.plan.dependence.units >= thresholds.FEWEST_CLUSTERS
        return Accuracy(
            fits={member.name: self._out_of_sample(member) for member in self.members},
            trained={member.name: like_for_like(member) for member in self.members},
            metrics=self.metrics,
            blocks=[jackknife_blocks(blocks[self.scored]) for blocks in self._blocks()],
            can_judge=has_enough_clusters and not self.plan.leaks,
            # Copies are dealt afresh in each repeat, which the jackknife would take for new data.
            inflation=1 if self.copies is None else self.plan.repeats,
        )

    def by_row(self, name: str) -> Array:
        """Return a model's predictions, with a column for each row and a line for each repeat.

        A prediction of categories is the code of the most probable one.
        """
        predicted = self.out_of_fold[name].predicted
        if predicted.ndim > 1:
            predicted = np.where(self.finite[name], predicted.argmax(axis=1), np.nan)
        if self.copies is not None:
            return self._mean_of_copies(predicted, self.copies)
        times_tested = np.bincount(self.tested, minlength=self.size).max()
        lines = np.full((times_tested, self.size), np.nan)
        if times_tested == 1:
            lines[0, self.tested] = predicted
        else:
            earlier_tests = pd.Series(self.tested).groupby(self.tested).cumcount().to_numpy()
            lines[earlier_tests, self.tested] = predicted
        return lines

    def _mean_of_copies(self, predicted: Array, copies: Array) -> Array:
        """Average the predictions for each row's copies, within each repeat."""
        repeats = self.plan.repeats
        repeat = self.folds * repeats // self.refits
        cells = repeat * self.size + self.tested
        totals = np.bincount(cells, predicted * copies, repeats * self.size)
        counts = np.bincount(cells, copies, repeats * self.size)
        return (totals / counts).reshape(repeats, self.size)
