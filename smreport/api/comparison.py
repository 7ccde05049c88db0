"""smreport.compare."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
import pandas as pd

from smreport.api.inputs import fold_request, new_data, read_models
from smreport.api.options import Metrics, RankingOptions
from smreport.api.output import Output
from smreport.api.valid import one_of
from smreport.api.verb import refuse_idle, verb
from smreport.comparison.nested import NestedTest
from smreport.comparison.ranking import CRITERIA, Rankings, Standing
from smreport.compose.comparison import Compared
from smreport.compose.presentation import Presentation
from smreport.compose.reading import Narrator
from smreport.compose.standings import against_null
from smreport.compose.validation import out_of_sample_parts
from smreport.compose.verdicts import verdicts
from smreport.core import thresholds
from smreport.core.fit import Fit
from smreport.core.lazy import lazy
from smreport.document.parts import Paragraph, Part, Section
from smreport.errors import SmreportError
from smreport.metrics import METRICS, Selection, choose, measure
from smreport.plots import summaries
from smreport.validation.responses import OutOfSample, out_of_sample_accuracy

Deltas = list[tuple[str, dict[str, dict[str, Standing]]]]  # each set's criterion and standings
MOST_PLOTTED = 30
# Tests against the null and near-duplicates of other rows do not help to choose a model.
_NOT_COMPARED = ("mse", "f_statistic", "f_p", "lr_chi2", "lr_df", "lr_p", "deviance")


def compared(
    fits: Mapping[str, Fit], metrics: Selection, criterion: str, presentation: Presentation
) -> Compared:
    rankings = Rankings(fits, criterion)
    chosen = choose(metrics, list(rankings.fits.values()))
    if metrics is None:
        chosen = [metric for metric in chosen if metric.key not in _NOT_COMPARED]
        chosen += [METRICS["qaic"]] * any(
            "qaic" in ranking.standings for ranking in rankings.ranked
        )
    return Compared(rankings, chosen, metrics is not None, presentation)


class Comparison(Output):
    """Several models' metrics and ranks, and the tests between those that are nested."""

    _pickled = ("best", "_tests", "_frame", "_deltas")

    def __init__(self, found: Compared, accuracy: OutOfSample) -> None:
        self._compared, self._accuracy = found, accuracy
        self._rankings, self._presentation = found.rankings, found.presentation

    @lazy
    def best(self) -> str | None:
        """The best model by the criterion, or None if they cannot all be ranked together."""
        return self._rankings.best

    @property
    def tests(self) -> pd.DataFrame:
        """A row for each model and its nearest extension."""
        return self._tests.copy()

    @lazy
    @verb
    def _tests(self) -> pd.DataFrame:
        rows = [(*test[:2], test.test.value, *test[3:]) for test in self._rankings.tests]
        return pd.DataFrame(rows, columns=NestedTest._fields)

    def to_frame(self) -> pd.DataFrame:
        """A row for each model, in the order given. Δ and weights are within its own set."""
        return self._frame.copy()

    @lazy
    def _frame(self) -> pd.DataFrame:
        found, names = self._compared, list(self._rankings.members)
        columns: dict[str, list[Any]] = {
            m.key: list(found.values(m).values()) for m in found.metrics
        }
        for key, standings in found.standings.items():
            own = [standings.get(name) for name in names]
            columns[f"delta_{key}"] = [s.delta if s else np.nan for s in own]
            columns[f"weight_{key}"] = [s.weight if s else np.nan for s in own]
            columns[f"evidence_{key}"] = [s and s.evidence.value for s in own]
            if key == "bic":
                columns["bayes_factor"] = [s.bayes_factor if s else np.nan for s in own]
        if "bic_prime" in columns:
            columns["evidence_bic_prime"] = list(map(against_null, columns["bic_prime"]))
        columns["comparable_set"] = [found.set_numbers.get(name, np.nan) for name in names]
        frame = pd.DataFrame(columns, pd.Index(names, name="model"))
        records = {name: r for v in self._accuracy.validated for name, r in v.records().items()}
        tested = {
            name: measure(fit, metrics).values
            for fits, metrics in self._accuracy.held_out
            for name, fit in fits.items()
        }
        for prefix, more in (("cv_", records), ("test_", tested)):
            frame = frame.join(pd.DataFrame(more).T.add_prefix(prefix)) if more else frame
        return frame

    @verb
    def plot(self, criterion: str | None = None) -> Any:
        """A matplotlib Figure of each model's Δ against the evidence bands; the top 30 of a set."""
        if criterion is not None:
            one_of(CRITERIA)("criterion", criterion)
        return delta_plot(self._deltas, criterion and CRITERIA[criterion])

    @lazy
    def _deltas(self) -> Deltas:
        return deltas_of(self._rankings)

    def _compose(self) -> list[Section]:
        parts: list[Part] = [
            *self._compared.tables(),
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
        bands = thresholds.BIC_BANDS if key == "bic" else thresholds.AIC_BANDS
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
        refuse_idle(compare, options, "groups repeats executor", "folds=")
    fits = read_models(
        models, common_sample=options["common_sample"], count_scale=options["count_scale"]
    )
    found = compared(fits, metrics, options["criterion"], Presentation())
    found.measured  # noqa: B018 - now, while the data are as they were fitted
    request = fold_request(options["folds"], options)
    return Comparison(found, out_of_sample_accuracy(found.rankings, request, new_data(options)))
