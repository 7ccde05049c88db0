"""The verb `compare`, and the Comparison that it returns."""

from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from smreport.api.averages import averages_frame, require_weights
from smreport.api.options.declarations import Metrics, RankingOptions
from smreport.api.options.inputs import fold_request, new_data_of, read_models
from smreport.api.options.rules import one_of
from smreport.api.options.verb import refuse_idle, verb
from smreport.api.output import Output
from smreport.comparison.measured import Compared
from smreport.comparison.nested import NestedTest
from smreport.comparison.ranking import CRITERIA
from smreport.compose.delta_plot import SetStandings, delta_plot, standings_of
from smreport.compose.prose.fit import Narrator
from smreport.compose.prose.ranking import verdicts
from smreport.compose.tables.comparison import ComparisonTables
from smreport.compose.tables.standings import sided
from smreport.compose.tables.validation import out_of_sample_parts
from smreport.document.parts import Paragraph, Part, Section
from smreport.findings.model_average import model_average, ranking_to_average
from smreport.metrics import key_of
from smreport.validation.responses import OutOfSample, out_of_sample_accuracy


class Comparison(Output):
    """Several models' metrics and ranks, and the tests between those that are nested."""

    _pickled = ("best", "_tests", "_frame", "_standings")

    def __init__(self, compared: Compared, out_of_sample: OutOfSample, top: int | None) -> None:
        self._compared = compared
        self._rankings = compared.rankings
        self._out_of_sample = out_of_sample
        self._top = top

    @cached_property
    def best(self) -> str | None:
        """The best model by the criterion, or None if they cannot all be ranked together.

        With clustered or serial errors and no criterion named, the Wald tests must agree too.
        """
        return self._rankings.best

    @property
    def tests(self) -> pd.DataFrame:
        """A row for each model and its nearest extension."""
        return self._tests.copy()

    @cached_property
    @verb
    def _tests(self) -> pd.DataFrame:
        records = [
            test._asdict() | {"test": test.test.value, "corrected": test.method.is_correction}
            for test in self._rankings.tests
        ]
        return pd.DataFrame(records, columns=[*NestedTest._fields[:-1], "corrected"])

    def to_frame(self) -> pd.DataFrame:
        """A row for each model, in the order given. Δ and weights are within its own set."""
        return self._frame.copy()

    @cached_property
    @verb
    def _frame(self) -> pd.DataFrame:
        compared = self._compared
        names = list(self._rankings.members)
        columns = compared.columns()
        if "bic_prime" in columns:
            evidence = {name: sided(*graded) for name, graded in compared.against_null.items()}
            columns["evidence_bic_prime"] = [evidence.get(name) for name in names]
        columns["comparable_set"] = [compared.set_numbers.get(name, np.nan) for name in names]
        frame = pd.DataFrame(columns, pd.Index(names, name="model"))

        cross_validated = {}
        for validated in self._out_of_sample.validated:
            cross_validated.update(validated.accuracy.records())
        held_out = {}
        for accuracy in self._out_of_sample.held_out:
            for name, measured in accuracy.measured.items():
                held_out[name] = measured.values
        if cross_validated:
            frame = frame.join(pd.DataFrame(cross_validated).T.add_prefix("cv_"))
        if held_out:
            frame = frame.join(pd.DataFrame(held_out).T.add_prefix("test_"))
        return frame

    @verb
    def average(self) -> pd.DataFrame:
        """Each coefficient over all the models by their weights, and over those that have it."""
        ranking = ranking_to_average(self._rankings)
        require_weights(ranking.doubts.get(ranking.criterion))
        return averages_frame(model_average(ranking))

    @verb
    def plot(self, criterion: str | None = None) -> Any:
        """A matplotlib Figure of each model's Δ against the evidence bands; the top 30 of a set."""
        if criterion is None:
            return delta_plot(self._standings)
        criterion = key_of(criterion)
        one_of(CRITERIA)("criterion", criterion)
        return delta_plot(self._standings, CRITERIA[criterion])

    @cached_property
    def _standings(self) -> list[SetStandings]:
        return standings_of(self._rankings)

    def _compose(self) -> list[Section]:
        parts: list[Part] = [
            *ComparisonTables(self._compared, self._presentation, self._top).tables(),
            *map(Paragraph, verdicts(self._rankings, self._presentation)),
            *out_of_sample_parts(self._out_of_sample, Narrator(self._presentation)),
        ]
        return [Section("", parts)]


@verb
def compare(models: Any, metrics: Metrics = None, **options: Unpack[RankingOptions]) -> Comparison:
    """Rank the models that can be compared, test the nested ones, and say why others are apart.

    Parameters
    ----------
    models
        A list of fitted results, or a dict of name to result.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> compare({"Base": base, "Full": full}).best
    'Full'
    """
    if options["folds"] is None:
        refuse_idle(compare, options, ["repeats", "executor"], "folds=")
        if options["data"] is None:
            refuse_idle(compare, options, ["groups"], "folds=")
    fits = read_models(
        models,
        common_sample=options["common_sample"],
        count_scale=options["count_scale"],
        inference=options["inference"],
    )
    compared = Compared(fits, metrics, options["criterion"])
    compared.measured  # noqa: B018 - measure now, before the user can change the data
    folds = fold_request(options["folds"], options)
    out_of_sample = out_of_sample_accuracy(compared.rankings, folds, new_data_of(options))
    return Comparison(compared, out_of_sample, options["top"])
