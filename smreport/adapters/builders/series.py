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
_OTHER_NAMES = dict.fromkeys(("const", "intercept"), "Constant")
_OTHER_NAMES |= {"drift": "Drift", "trend": "Drift", "sigma2": "Var(innovation)"}


def _dynamic(name: str) -> Column:
    """A lag or a deterministic term, named alike in every class."""
    label = _OTHER_NAMES.get(name, name)
    if lag := _LAG.fullmatch(name):
        kind = "MA" if lag["kind"] == "ma" else "AR"
        label = f"{'Seasonal ' * bool(lag['seasonal'])}{kind}({lag['lag']})"
    return Column(name, (Factor(label),))


def series_equations(names: Sequence[str], main: Mapping[str, Column]) -> list[Equation]:
    """Sort the parameters into the regression, which `main` names, the dynamics and variances.

    A constant among the lags is not the mean's.
    """
    regression = Meaning(is_additive=True)
    dynamics = Meaning("Dynamics", "other")
    variances = Meaning(role="extras", floor=0)
    places: dict[Meaning, list[int]] = {regression: [], dynamics: [], variances: []}
    for place, name in enumerate(names):
        if name in main:
            places[regression].append(place)
        elif name in ("sigma2", "var.measurement_error"):
            places[variances].append(place)
        else:
            places[dynamics].append(place)
    columns = [main.get(name) or _dynamic(name) for name in names]
    equations = [
        Equation([columns[place] for place in members], np.array(members, np.intp), meaning)
        for meaning, members in places.items()
    ]
    return [equation for equation in equations if equation.columns] or equations[:1]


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
