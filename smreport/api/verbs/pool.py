"""The verb `pool`, and the Pooled that it returns."""

from typing import Annotated, Any, Unpack

import pandas as pd

from smreport.adapters import read_all, register
from smreport.api.options.declarations import InferenceOption, PresentationOptions
from smreport.api.options.rules import FLAG, LEVEL
from smreport.api.options.verb import Option, verb
from smreport.api.output import Output
from smreport.api.verbs.table import table
from smreport.errors import UnsupportedModelError
from smreport.estimates.pooling import pool_fits
from smreport.model.fit import Fit


class PoolOptions(PresentationOptions, InferenceOption, total=False):
    level: Annotated[float, Option(0.95, LEVEL, "The level of the intervals.")]
    exponentiate: Annotated[
        bool | None,
        Option(None, FLAG, "Show odds, risk, rate or hazard ratios where the link gives them."),
    ]


class Pooled(Output):
    """One model's estimates, pooled over imputed data sets. Other verbs take it as a result."""

    _caption = "Pooled estimates"
    _pickled = ("_frame",)
    _fit: Fit | None = None  # it is not pickled

    def __init__(self, fit: Fit, options: PoolOptions) -> None:
        self._fit = fit
        table_options: dict[str, Any] = dict(options)
        if options["style"] == "default":
            errors = [] if options["exponentiate"] else ["se"]
            table_options |= {"statistic": [*errors, "ci", "p", "fmi"], "layout": "beside"}
        shown = table(self, **table_options)
        self._frame = shown.to_frame()
        self._presentation = shown._presentation
        self._templates = shown._templates
        self._sections = shown._sections
        self._advice = shown._advice

    def to_frame(self) -> pd.DataFrame:
        """A row for each coefficient, with the columns of a table's frame and `fmi`."""
        return self._frame.copy()


@register(Pooled)
def read_pooled(pooled: Pooled) -> Fit:
    if pooled._fit is None:
        raise UnsupportedModelError(
            "This pooled result only shows its table, because a pickle or a copy leaves out its "
            "fits. Pool them again."
        )
    return pooled._fit


@verb
def pool(results: Any, **options: Unpack[PoolOptions]) -> Pooled:
    """Pool one model's fits to several imputed data sets, by Rubin's rules.

    `table`, `report`, `effects`, `hypotheses` and `anova` take what it returns. The options are
    only for the table that it shows itself.

    Parameters
    ----------
    results
        A list with the fitted result for each imputed data set. All must have the same terms.

    Returns
    -------
    Pooled

    Examples
    --------
    >>> pool([base, base]).to_frame()["fmi"].tolist()
    [0.0, 0.0]
    """
    return Pooled(pool_fits(list(read_all(results).values())), options)
