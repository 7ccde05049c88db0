"""What the models of a time series share. Their predictions are one step ahead."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from smreport.formula.rows import Rows
from smreport.formula.terms import Column, Factor
from smreport.likelihoods.families import Gaussian
from smreport.model.capabilities import Absent, Series
from smreport.model.coefficients import Coefficients
from smreport.model.dependence import Dependence
from smreport.model.fit import Fit
from smreport.model.notes import Note, Topic
from smreport.model.predictions import Predictions
from smreport.model.residuals import PlainResiduals
from smreport.numerics.arrays import Array

IN_ORDER = Absent("its rows are a series, in which each is predicted from those before it")
_LAG = re.compile(r"(?P<kind>.*?)(?P<seasonal>\.S)?\.L(?P<lag>\d+)")
_OTHER_NAMES = dict.fromkeys(("const", "intercept"), "Constant")
_OTHER_NAMES |= {"drift": "Drift", "trend": "Drift", "sigma2": "Var(innovation)"}


def _dynamic(name: str) -> Column:
    """A lag or a deterministic term, named alike in every class."""
    label = _OTHER_NAMES.get(name, name)
    if lag := _LAG.fullmatch(name):
        kind = "MA" if lag["kind"] == "ma" else "AR"
        label = f"{'Seasonal ' * bool(lag['seasonal'])}{kind}({lag['lag']})"
    return Column(name, (Factor(label),))


def series_blocks(whole: Coefficients, main: Mapping[str, Column | str]) -> list[Coefficients]:
    """`main` has the terms of the regression. A constant among the lags is not the mean's."""
    names = [str(name) for name in whole.terms]
    is_main = [name in main for name in names]
    is_variance = [name in ("sigma2", "var.measurement_error") for name in names]
    whole = replace(whole, terms=[main.get(name) or _dynamic(name) for name in names])
    blocks = [
        replace(whole.only(is_main), is_additive=True),
        replace(whole.only(~np.logical_or(is_main, is_variance)), title="Dynamics", role="other"),
        replace(whole.only(is_variance), role="extras", floor=0),
    ]
    return [block for block in blocks if block.terms] or blocks[:1]


def series_fit(
    model: Any, rows: Rows, sample: Predictions, scores: Array, series: Series, **fields: Any
) -> Fit:
    return Fit(
        response=str(getattr(vars(model).get("orig_endog"), "name", None) or model.endog_names),
        rows=rows,
        predictions=sample,
        df_resid=len(scores) - series.fitted,
        dependence=Dependence(time=rows.positions - rows.positions[0], in_model=True),
        predictor=IN_ORDER,
        refitter=IN_ORDER,
        residuals=lambda: PlainResiduals(scores),
        notes=[Note(Topic.ONE_STEP_AHEAD, metrics=("rmse", "mse", "mae"))],
        extras=[series],
        **fields,
    )


def white_noise(sample: Predictions) -> float:
    return Gaussian().log_likelihood(sample.predicting_level())
