"""The verb `select`, and the Selection that it returns."""

from numbers import Real
from typing import Annotated, Any, Unpack

import numpy as np
import pandas as pd

from smreport.adapters import read, register
from smreport.adapters.statsmodels.engines import give_formula
from smreport.api.averages import averages_frame, require_weights
from smreport.api.options.declarations import ExecutorOption, WordingOptions
from smreport.api.options.inputs import presentation_of
from smreport.api.options.rules import TERMS, Rule, one_of, whole
from smreport.api.options.verb import Option, verb
from smreport.api.output import Output
from smreport.compose.regression_table.arrangement import Patterns, groups_matching
from smreport.compose.tables.selection import selection_figure, selection_parts
from smreport.document.parts import Section
from smreport.metrics import key_of
from smreport.model.capabilities import require
from smreport.model.fit import Fit
from smreport.selection.folds import chosen_fit
from smreport.selection.search import Search, check_searchable
from smreport.selection.space import space_of

_WINDOW = Rule(
    lambda value: isinstance(value, Real) and float(value) >= 0, "a difference of 0 or more, or inf"
)


class SelectOptions(WordingOptions, ExecutorOption, total=False):
    criterion: Annotated[
        str | None,
        Option(
            None,
            one_of(("bic", "bic_prime", "aic", "aicc", "qaic", "qaicc")),
            '"bic", "bic_prime" (the same order), "aic", "aicc", "qaic" or "qaicc". By default '
            "BIC, or QAIC if the data are overdispersed.",
            convert=key_of,
        ),
    ]
    keep: Annotated[Patterns, Option(None, TERMS, "Terms that every model must have.")]
    within: Annotated[float, Option(6, _WINDOW, "Keep the models this close to the best.")]
    max_terms: Annotated[
        int | None, Option(None, whole(0), "The most terms in a model, those in `keep` included.")
    ]


class Selection(Output):
    """The subsets of a model's terms that are nearly the best.

    Other functions take it as its best model; `cross_validate` repeats the search in each fold.
    """

    def __init__(self, search: Search, full: Any, options: SelectOptions) -> None:
        self._search = search
        self._full = full
        self._presentation = presentation_of(options)
        self._templates = options["templates"]

    @property
    @verb
    def best(self) -> tuple[str, ...] | None:
        """The best model's formula terms.

        With clustered or serial errors and no criterion named, None unless the Wald tests agree.
        """
        return self._search.best

    @property
    def inclusion(self) -> pd.Series:
        """The summed weight of the models that have each term; NaN if there are no weights."""
        names = pd.Index(self._search.space.names, name="term")
        return pd.Series(self._search.inclusion, names, name="inclusion")

    @verb
    def to_frame(self) -> pd.DataFrame:
        """A row for each model that was kept, from the best."""
        search = self._search
        columns = {
            "terms": [search.space.named(subset) for subset in search.subsets],
            "k": search.k,
            search.key: search.values,
            "bic_prime": search.bic_prime,
            "delta": search.deltas,
            "weight": search.weights,
            "log_likelihood": -search.loss / 2,
        }
        return pd.DataFrame(columns)

    @verb
    def average(self) -> pd.DataFrame:
        """Each coefficient over all the models kept, and conditional on those that have it."""
        require_weights(self._search.doubt)
        return averages_frame(self._search.averaged)

    @verb
    def refit(self, rank: int = 1) -> Any:
        """The best model as a statsmodels result on the same rows; 2 is the second best."""
        whole(1, len(self._search.subsets))("rank", rank)
        subset = self._search.subsets[rank - 1]
        fit = self._search.fit(subset)
        space = self._search.space
        give_formula(fit, self._full, space.named(subset), is_recoded=bool(space.recoding))
        return fit.result

    @verb
    def plot(self) -> Any:
        """A matplotlib Figure: a map of the best models' terms, beside each term's inclusion."""
        return selection_figure(self._search, self._presentation).draw()

    def _compose(self) -> list[Section]:
        exponentiate = self._presentation.style.exponentiate
        parts = selection_parts(self._search, self._presentation, exponentiate=exponentiate)
        return [Section("", parts)]


@register(Selection)
def _read_selection(selection: Selection) -> Fit:
    """Let the other verbs take a Selection as its best model."""
    with np.errstate(all="ignore"):
        return chosen_fit(selection._search)


@verb
def select(full: Any, **options: Unpack[SelectOptions]) -> Selection:
    """Search every subset of a model's terms, on its rows, weights and offset.

    Parameters
    ----------
    full
        The fitted result that has all the candidate terms.

    Returns
    -------
    Selection

    Examples
    --------
    >>> select(full).best
    ('single',)
    """
    fit = read(full)
    check_searchable(fit)
    predictor = require(fit.predictor, "select")()
    keep = groups_matching("keep", options["keep"], predictor.main_terms.columns)
    space = space_of(predictor, fit.used, keep, options["max_terms"])
    search = Search(fit, space, options["criterion"], options["within"], options["executor"])
    return Selection(search, full, options)
