"""smreport.compare."""

from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np
import pandas as pd

from smreport.adapters import read_all
from smreport.api.evaluation import new_data, with_scale_counted
from smreport.api.output import Output, verb
from smreport.api.validation import Folds, validation_records
from smreport.comparison.nested import NestedTest
from smreport.comparison.ranking import CRITERIA, Rankings
from smreport.comparison.sets import by_response
from smreport.comparison.shared_rows import on_shared_rows
from smreport.compose.comparison import Compared
from smreport.compose.presentation import Presentation
from smreport.compose.reading import Narrator
from smreport.compose.standings import against_null
from smreport.compose.validation import held_out_parts, validation_parts
from smreport.compose.verdicts import verdicts
from smreport.core import thresholds
from smreport.core.fit import Fit
from smreport.document.parts import Paragraph, Part, Section
from smreport.errors import SmreportError, unknown
from smreport.metrics import METRICS, Metric, Selection, choose, measure
from smreport.plots import summaries
from smreport.validation.held_out import for_other_rows, on_the_same_rows
from smreport.validation.new_data import NewData
from smreport.validation.pooled import Validated

MOST_PLOTTED = 30
# Tests against the null and near-duplicates of other rows do not help to choose a model.
_NOT_COMPARED = ("mse", "f_statistic", "f_p", "lr_chi2", "lr_df", "lr_p", "deviance")


def read_models(models: Any, *, common_sample: bool, count_scale: bool) -> dict[str, Fit]:
    fits = read_all(models)
    fits = on_shared_rows(fits) if common_sample else fits
    return {name: with_scale_counted(fit) if count_scale else fit for name, fit in fits.items()}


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


def validate_each_response(rankings: Rankings, folds: Folds) -> list[Validated]:
    """Models that cannot be refitted are left out."""
    sets = ([m for m in members if m.as_fitted.refitter] for members in rankings.responses)
    regrouped = (by_response({m.name: m.as_fitted for m in members}) for members in sets)
    return [folds.run(members) for responses in regrouped for members in responses]


HeldOut = tuple[dict[str, Fit], list[Metric]]


def score_each_response(rankings: Rankings, new: NewData) -> list[HeldOut]:
    scored = (on_the_same_rows(members, new) for members in rankings.responses)
    return [(fits, for_other_rows(None, list(fits.values()))) for fits in scored]


class Comparison(Output):
    def __init__(self, found: Compared, validated: list[Validated], scored: list[HeldOut]) -> None:
        self._scored = scored
        self._compared, self._validated, self._presentation = found, validated, found.presentation
        self._rankings = found.rankings

    @property
    def best(self) -> str | None:
        """The best model by the criterion, or None if they cannot all be ranked together."""
        return self._rankings.best

    @property
    @verb
    def tests(self) -> pd.DataFrame:
        """A row for each model and its nearest extension."""
        return pd.DataFrame(self._rankings.tests, columns=NestedTest._fields).astype({"test": str})

    @property
    def notes(self) -> list[str]:
        return super().notes if self._validated or self._scored else list(self._compared.notes)

    def to_frame(self) -> pd.DataFrame:
        """A row for each model, in the order given. Δ and weights are within its own set."""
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
        records = {name: r for v in self._validated for name, r in validation_records(v).items()}
        tested = {
            name: measure(fit, metrics).values
            for fits, metrics in self._scored
            for name, fit in fits.items()
        }
        for prefix, more in (("cv_", records), ("test_", tested)):
            frame = frame.join(pd.DataFrame(more).T.add_prefix(prefix)) if more else frame
        return frame

    @verb
    def plot(self, criterion: str | None = None) -> Any:
        """A matplotlib Figure of each model's Δ against the evidence bands; the top 30 of a set."""
        if criterion is not None and criterion not in CRITERIA:
            raise unknown("criterion", criterion, CRITERIA)
        return delta_plot(self._rankings, criterion and CRITERIA[criterion])

    def _compose(self) -> list[Section]:
        narrator = Narrator(self._presentation)
        parts: list[Part] = [
            *self._compared.tables(),
            *map(Paragraph, verdicts(self._rankings, self._presentation)),
        ]
        parts += [part for found in self._validated for part in validation_parts(found, narrator)]
        parts += [part for found in self._scored for part in held_out_parts(*found, narrator)]
        return [Section("", parts)]


def delta_plot(rankings: Rankings, criterion: str | None = None) -> Any:
    sets = []
    for ranking in rankings.ranked:
        key = criterion or ranking.criterion
        top = list(ranking.standings.get(key, {}).items())[:MOST_PLOTTED]
        bands = thresholds.BIC_BANDS if key == "bic" else thresholds.AIC_BANDS
        sets += [(METRICS[key].label, {name: s.delta for name, s in top}, bands)] if top else []
    if not sets:
        raise SmreportError(
            "No two of these models can be ranked, so there is no Δ to plot. See .notes."
        )
    return summaries.deltas(sets)


@verb
def compare(
    models: Any,
    metrics: Selection = None,
    *,
    criterion: str = "aic",
    common_sample: bool = False,
    count_scale: bool = False,
    folds: Any = None,
    groups: Any = None,
    repeats: int = 1,
    seed: int = 0,
    executor: Executor | None = None,
    data: Any = None,
    offset: Any = None,
    exposure: Any = None,
    weights: Any = None,
) -> Comparison:
    """Rank the models that can be compared, test the nested ones, and say why others are apart.

    `criterion` is "aic", "aicc", "bic", "bic_prime" (which ranks on BIC), "qaic" or "qic".
    `common_sample` refits on the shared rows. `folds` adds cross-validation, with the options
    of `cross_validate`; `data` adds held-out accuracy, with those of `evaluate`.

    >>> compare({"Base": base, "Full": full}).best
    'Full'
    """
    fits = read_models(models, common_sample=common_sample, count_scale=count_scale)
    found = compared(fits, metrics, criterion, Presentation())
    found.measured  # noqa: B018 - now, while the data are as they were fitted
    plan = Folds(folds, groups, repeats, seed, executor)
    validated = [] if folds is None else validate_each_response(found.rankings, plan)
    new = new_data(data, offset, exposure, weights)
    return Comparison(found, validated, score_each_response(found.rankings, new) if new else [])
