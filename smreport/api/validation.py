"""smreport.cross_validate."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from smreport.adapters import read_all
from smreport.api.output import Output, verb
from smreport.comparison.sets import Member, by_response, why_other_response
from smreport.comparison.shared_rows import on_shared_rows
from smreport.compose.notes import advice, statement
from smreport.compose.reading import Narrator
from smreport.compose.validation import validation_parts
from smreport.document.parts import Section
from smreport.errors import DataError
from smreport.metrics import Selection
from smreport.validation.held_out import for_other_rows
from smreport.validation.pooled import Validated
from smreport.validation.splits import group_codes, plan


@dataclass(frozen=True)
class Folds:
    folds: Any
    groups: Any = None
    repeats: int = 1
    seed: int = 0
    executor: Executor | None = None

    def run(self, members: Sequence[Member], metrics: Selection = None) -> Validated:
        first, chosen = members[0], for_other_rows(metrics, [member.fit for member in members])
        if self.groups is None:
            own = next((m for m in members if m.as_fitted.dependence.groups is not None), None)
            groups = own and own.as_fitted.dependence.groups[own.order]
        else:
            holder = next((m for m in members if m.as_fitted.used.frame is not None), first)
            groups = holder.as_fitted.used.column(self.groups, "groups")[holder.order]
        codes = None if groups is None else group_codes(groups)
        splits = plan(first.as_fitted, self.folds, codes, self.repeats, self.seed)
        return Validated(members, chosen, splits, self.executor)


def validation_records(validated: Validated) -> dict[str, dict[str, float]]:
    records = {}
    for name, scores in validated.scores.items():
        record = dict(scores.measured.values)
        for metric in validated.metrics:
            key, (delta, delta_se) = metric.key, validated.behind(name, metric)
            record |= {
                f"se_{key}": validated.se(name, key),
                f"in_sample_{key}": scores.in_sample[key],
            }
            record |= {f"delta_{key}": delta, f"se_delta_{key}": delta_se}
        records[name] = record
    return records


class CrossValidation(Output):
    def __init__(self, validated: Validated, names: list[str]) -> None:
        self._validated, self._names = validated, names

    @property
    def best(self) -> str | None:
        """The model with the lowest log loss, pinball loss or RMSE, whichever they all have."""
        metric = self._validated.deciding
        return self._validated.leader(metric) if metric else None

    @property
    def predictions(self) -> pd.DataFrame:
        """A column for each model, under the user's row labels; NaN where there is none.

        Rows that were tested several times have an outer `repeat` level. For categories, it is
        the code of the most probable one.
        """
        validated = self._validated
        rows, index = validated.rows, validated.members[0].as_fitted.used.index
        times = np.bincount(rows, minlength=len(index))
        places = rows
        if times.max() > 1:
            places = rows + len(index) * pd.Series(rows).groupby(rows).cumcount().to_numpy()
            index = pd.concat(
                [pd.Series(0, index)] * times.max(), keys=range(times.max()), names=["repeat"]
            ).index
        columns = np.full((len(self._names), len(index)), np.nan)
        for column, name in zip(columns, self._names, strict=True):
            found = validated.predicted[name]
            column[places] = found if found.ndim == 1 else found.argmax(axis=1) + 0 * found[:, 0]
        return pd.DataFrame(columns.T, index, self._names)

    def to_frame(self) -> pd.DataFrame:
        """A row for each model: each metric key, and its `se_`, `in_sample_`, `delta_` (from the
        best model) and `se_delta_` columns."""
        records = validation_records(self._validated)
        values = [list(records[name].values()) for name in self._names]
        return pd.DataFrame(
            np.array(values), pd.Index(self._names, name="model"), list(records[self._names[0]])
        )

    def _compose(self) -> list[Section]:
        return [Section("", validation_parts(self._validated, Narrator(self._presentation)))]


@verb
def cross_validate(
    models: Any,
    metrics: Selection = None,
    *,
    folds: Any = 10,
    groups: Any = None,
    repeats: int = 1,
    seed: int = 0,
    executor: Executor | None = None,
    common_sample: bool = False,
) -> CrossValidation:
    """Out-of-sample accuracy of models that share their rows and response, on the same folds.

    `folds` is a number, "loo" or a scikit-learn splitter. `groups`, a column name or an array,
    keeps each group within one fold. `executor` runs the refits.

    >>> cross_validate({"Base": base, "Full": full}, folds="loo").best
    'Full'
    """
    fits = on_shared_rows(read_all(models)) if common_sample else read_all(models)
    members, *others = by_response(fits)
    if others:
        first, other = members[0], others[0][0]
        reason = why_other_response(first.as_fitted, other.as_fitted)
        remedy = " ".join([*advice(reason), "Otherwise, validate them separately."])
        raise DataError(
            f"Model {other.name!r} cannot share folds with {first.name!r}: "
            f"{statement(reason)}. {remedy}"
        )
    return CrossValidation(
        Folds(folds, groups, repeats, seed, executor).run(members, metrics), list(fits)
    )
