"""The verb `cross_validate`, and the CrossValidation that it returns."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, Unpack

import numpy as np
import pandas as pd

from smreport.api.options.declarations import FoldChoice, Metrics, RefitOptions, SampleOption
from smreport.api.options.inputs import fold_request, read_models
from smreport.api.options.verb import verb
from smreport.api.output import Output
from smreport.comparison.sets import Member, by_response, why_other_response
from smreport.compose.prose.fit import Narrator
from smreport.compose.tables.validation import accuracy_figure, validation_parts
from smreport.compose.wording.notes import advice, statement
from smreport.document.parts import Figure, Section
from smreport.errors import DataError
from smreport.model.fit import Fit
from smreport.validation.cross_validation import Validated
from smreport.validation.out_of_fold import require_folds


class CrossValidateOptions(RefitOptions, SampleOption, total=False):
    pass


class CrossValidation(Output):
    """Out-of-sample accuracy, with standard errors and each row's prediction."""

    _pickled = ("best", "_predictions", "_frame", "_figure")

    def __init__(self, validated: Validated, names: list[str]) -> None:
        self._validated = validated
        self._names = names  # in the order given

    @cached_property
    @verb
    def best(self) -> str | None:
        """The model with the lowest log loss, pinball loss or RMSE, whichever they all have."""
        return self._validated.accuracy.best

    @property
    def predictions(self) -> pd.DataFrame:
        """A column for each model, under the user's row labels; NaN where there is none.

        Rows that were tested several times have an outer `repeat` level. For categories, it is
        the code of the most probable one. A row's copies share the mean of their predictions.
        """
        return self._predictions.copy()

    @cached_property
    def _predictions(self) -> pd.DataFrame:
        by_model = [self._validated.by_row(name) for name in self._names]  # each repeats × rows
        repeats = len(by_model[0])
        index = self._validated.members[0].fit.used.index
        if repeats > 1:
            # Unlike MultiIndex.from_product, this keeps the levels of a user's own MultiIndex.
            copies = [pd.Series(0, index)] * repeats
            index = pd.concat(copies, keys=range(repeats), names=["repeat"]).index
        values = np.column_stack([predicted.ravel() for predicted in by_model])
        return pd.DataFrame(values, index, self._names)

    def to_frame(self) -> pd.DataFrame:
        """A row for each model: each metric key, and its `se_`, `in_sample_`, `delta_` (from the
        best model) and `se_delta_` columns."""
        return self._frame.copy()

    @cached_property
    @verb
    def _frame(self) -> pd.DataFrame:
        records = self._validated.accuracy.records()
        rows = [records[name] for name in self._names]
        return pd.DataFrame(rows, pd.Index(self._names, name="model"), dtype=float)

    @verb
    def plot(self) -> Any:
        """A matplotlib Figure of out-of-fold calibration, or of observed against predicted."""
        return self._figure.draw()

    @cached_property
    def _figure(self) -> Figure:
        return accuracy_figure(self._validated.accuracy, "out-of-fold", self._presentation)

    def _compose(self) -> list[Section]:
        narrator = Narrator(self._presentation)
        parts = validation_parts(self._validated.accuracy, self._validated.plan, narrator)
        return [Section("", parts)]


def _sharing_folds(fits: Mapping[str, Fit]) -> Sequence[Member]:
    """Put the models on common terms, refusing any that cannot be refitted on the same folds."""
    members, *other_responses = by_response(fits)
    for member in chain(members, *other_responses):
        require_folds(member)
    if not other_responses:
        return members
    first = members[0]
    other = other_responses[0][0]
    reason = why_other_response(first.as_fitted, other.as_fitted)
    remedy = " ".join([*advice(reason), "Otherwise, validate them separately."])
    raise DataError(
        f"Model {other.name!r} cannot share folds with {first.name!r}: "
        f"{statement(reason)}. {remedy}"
    )


@verb
def cross_validate(
    models: Any,
    metrics: Metrics = None,
    *,
    folds: FoldChoice = 10,
    **options: Unpack[CrossValidateOptions],
) -> CrossValidation:
    """Out-of-sample accuracy of models that share their rows and response, on the same folds.

    Parameters
    ----------
    models
        A fitted result, a list of them, or a dict of name to result.

    Returns
    -------
    CrossValidation

    Examples
    --------
    >>> cross_validate({"Base": base, "Full": full}, folds="loo").best
    'Full'
    """
    fits = read_models(models, common_sample=options["common_sample"])
    validated = Validated(_sharing_folds(fits), fold_request(folds, options), metrics)
    return CrossValidation(validated, list(fits))
