"""What the models of a time series share. Their predictions are one step ahead."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from smreport.formula.rows import Rows
from smreport.formula.terms import Column, Factor
from smreport.likelihoods.families import Gaussian
from smreport.model.capabilities import Absent, Series
from smreport.model.dependence import Dependence
from smreport.model.fit import Fit
from smreport.model.notes import Note, Topic
from smreport.model.parameters import Equation, Meaning
from smreport.model.predictions import Predictions
from smreport.model.residuals import PlainResiduals
from smreport.numerics.arrays import Array

IN_ORDER = Absent("its rows are a series, in which each is predicted from those before it")
_LAG = re.compile(r"(?P<kind>.*?)(?P<seasonal>\.S)?\.L(?P<lag>\d+)")
_LABELS = {
    "const": "Constant",
    "intercept": "Constant",
    "drift": "Drift",
    "trend": "Drift",
    "sigma2": "Var(innovation)",
}


def lag_order(lags: Sequence[int]) -> str:
    """Write the lags 1 to p as "p", and list any others, as in "[1,4]"."""
    if list(lags) == list(range(1, len(lags) + 1)):
        return str(len(lags))
    return f"[{','.join(map(str, lags))}]"


def _dynamic_column(name: str) -> Column:
    """Label a lag, a deterministic term or a variance in the same way for every class."""
    label = _LABELS.get(name, name)
    if lag := _LAG.fullmatch(name):
        kind = "MA" if lag["kind"] == "ma" else "AR"
        label = f"{kind}({lag['lag']})"
        if lag["seasonal"]:
            label = f"Seasonal {label}"
    return Column(name, (Factor(label),))


def series_equations(names: Sequence[str], regressors: Mapping[str, Column]) -> list[Equation]:
    """Sort the parameters into the regression, the dynamics and the variances.

    A constant that is not among the `regressors` goes with the lags, as it is not the mean's.
    """
    regression = Meaning(is_additive=True)
    dynamics = Meaning("Dynamics", "other")
    variances = Meaning(role="extras", floor=0)
    places: dict[Meaning, list[int]] = {regression: [], dynamics: [], variances: []}
    for place, name in enumerate(names):
        if name in regressors:
            places[regression].append(place)
        elif name in ("sigma2", "var.measurement_error"):
            places[variances].append(place)
        else:
            places[dynamics].append(place)
    columns = [regressors.get(name) or _dynamic_column(name) for name in names]
    equations = [
        Equation([columns[place] for place in members], np.array(members, np.intp), meaning)
        for meaning, members in places.items()
    ]
    if not names:  # a table still needs a main equation
        return equations[:1]
    return [equation for equation in equations if equation.columns]


def series_fit(
    model: Any, rows: Rows, sample: Predictions, standardized: Array, series: Series, **fields: Any
) -> Fit:
    """Return the Fit of a series, given its `standardized` errors and any further `fields`."""
    series_name = getattr(vars(model).get("orig_endog"), "name", None)
    return Fit(
        response=str(series_name or model.endog_names),
        rows=rows,
        predictions=sample,
        df_resid=len(standardized) - series.fitted,
        dependence=Dependence(time=rows.positions - rows.positions[0], in_model=True),
        predictor=IN_ORDER,
        refitter=IN_ORDER,
        residuals=lambda: PlainResiduals(standardized),
        notes=[Note(Topic.ONE_STEP_AHEAD, metrics=("rmse", "mse", "mae"))],
        extras=[series],
        **fields,
    )


def white_noise(sample: Predictions) -> float:
    """Return the log-likelihood of the null model: independent errors about a constant mean."""
    return Gaussian().log_likelihood(sample.predicting_level())
