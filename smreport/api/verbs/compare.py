"""smreport.compare."""

from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from smreport.api.options.declarations import Metrics, RankingOptions
from smreport.api.options.inputs import averages_frame, fold_request, new_data, read_models
from smreport.api.options.rules import one_of
from smreport.api.options.verb import refuse_idle, verb
from smreport.api.output import Output
from smreport.comparison.measured import Compared
from smreport.comparison.nested import NestedTest
from smreport.comparison.ranking import CRITERIA, Rankings, Standing
from smreport.compose.prose.fit import Narrator
from smreport.compose.prose.ranking import verdicts
from smreport.compose.tables.comparison import ComparisonTables
from smreport.compose.tables.standings import sided
from smreport.compose.tables.validation import out_of_sample_parts
from smreport.document.parts import Paragraph, Part, Section
from smreport.errors import SmreportError, UnsupportedModelError
from smreport.estimates.averaging import average, estimated, stacked
from smreport.metrics import METRICS
from smreport.model import thresholds
from smreport.plots import summaries
from smreport.validation.responses import OutOfSample, out_of_sample_accuracy

Deltas = list[tuple[str, dict[str, dict[str, Standing]]]]  # each set's criterion and standings
MOST_PLOTTED = 30


class Comparison(Output):
    """Several models' metrics and ranks, and the tests between those that are nested."""

    _pickled = ("best", "_tests", "_frame", "_deltas")

    def __init__(self, found: Compared, accuracy: OutOfSample, top: int | None) -> None:
        self._compared, self._accuracy, self._top = found, accuracy, top
        self._rankings = found.rankings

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
        rows = [(*test[:2], test.test.value, *test[3:]) for test in self._rankings.tests]
        return pd.DataFrame(rows, columns=NestedTest._fields)

    def to_frame(self) -> pd.DataFrame:
        """A row for each model, in the order given. Δ and weights are within its own set."""
        return self._frame.copy()

    @cached_property
    @verb
    def _frame(self) -> pd.DataFrame:
        found, names = self._compared, list(self._rankings.members)
        columns = found.columns()
        if "bic_prime" in columns:
            grades = (found.against_null.get(name) for name in names)
            columns["evidence_bic_prime"] = [grade and sided(*grade) for grade in grades]
        columns["comparable_set"] = [found.set_numbers.get(name, np.nan) for name in names]
        frame = pd.DataFrame(columns, pd.Index(names, name="model"))
        records = {
            name: r for v in self._accuracy.validated for name, r in v.accuracy.records().items()
        }
        tested = {
            name: own.values
            for held in self._accuracy.held_out
            for name, own in held.measured.items()
        }
        for prefix, more in (("cv_", records), ("test_", tested)):
            frame = frame.join(pd.DataFrame(more).T.add_prefix(prefix)) if more else frame
        return frame

    @verb
    def average(self) -> pd.DataFrame:
        """Each coefficient over all the models by their weights, and over those that have it."""
        ranking = self._rankings.whole
        if not ranking or len({(m.family, m.transform) for m in ranking.members}) > 1:
            raise UnsupportedModelError(
                "Only models that are ranked together, with one family, link and response, can be "
                "averaged. See .notes, and compare those on their own."
            )
        standings, members = ranking.standings[ranking.criterion], ranking.members
        weights = np.array([standings[member.name].weight for member in members])
        fits = [member.as_fitted for member in members]
        found, largest = stacked(list(map(estimated, fits))), max(fits, key=lambda fit: fit.k)
        return averages_frame(
            ranking.doubts.get(ranking.criterion), lambda: average([(found, weights)], largest)
        )

    @verb
    def plot(self, criterion: str | None = None) -> Any:
        """A matplotlib Figure of each model's Δ against the evidence bands; the top 30 of a set."""
        if criterion is not None:
            one_of(CRITERIA)("criterion", criterion)
        return delta_plot(self._deltas, criterion and CRITERIA[criterion])

    @cached_property
    def _deltas(self) -> Deltas:
        return deltas_of(self._rankings)

    def _compose(self) -> list[Section]:
        parts: list[Part] = [
            *ComparisonTables(self._compared, self._presentation, self._top).tables(),
            *map(Paragraph, verdicts(self._rankings, self._presentation)),
            *out_of_sample_parts(self._accuracy, Narrator(self._presentation)),
        ]
        return [Section("", parts)]


def deltas_of(rankings: Rankings) -> Deltas:
    return [(ranking.criterion, ranking.standings) for ranking in rankings.ranked]


def delta_plot(deltas: Deltas, criterion: str | None = None) -> Any:
    sets = []
    for usual, standings in deltas:
        key = criterion or usual
        top = list(standings.get(key, {}).items())[:MOST_PLOTTED]
        bands = thresholds.bands_of(key) if top and top[0][1].evidence else ()
        sets += [(METRICS[key].label, {name: s.delta for name, s in top}, bands)] if top else []
    if not sets:
        raise SmreportError(
            "No two of these models can be ranked, so there is no Δ to plot. See .notes."
        )
    return summaries.deltas(sets)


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
        refuse_idle(
            compare, options, "repeats executor" + " groups" * (options["data"] is None), "folds="
        )
    fits = read_models(
        models, common_sample=options["common_sample"], count_scale=options["count_scale"]
    )
    found = Compared(fits, metrics, options["criterion"])
    found.measured  # noqa: B018 - now, while the data are as they were fitted
    request = fold_request(options["folds"], options)
    return Comparison(
        found, out_of_sample_accuracy(found.rankings, request, new_data(options)), options["top"]
    )
