"""Metrics of an instrumental-variables fit. Each has the fit's own kind of covariance."""

from functools import partial

import numpy as np

from smreport.estimates.instruments import endogeneity, first_stage, overidentification
from smreport.likelihoods.instruments import Instruments
from smreport.metrics.metric import ALWAYS, Need, declare, extra, has
from smreport.metrics.overall import ROBUST
from smreport.model.fit import Fit

_INSTRUMENTED = has(Instruments, "the model has no instruments")
_OVERIDENTIFIED = Need(
    lambda fit: extra(fit, Instruments).is_overidentified,
    "there are only as many instruments as endogenous predictors",
)
instrumental = partial(declare, group="Instruments", form="criterion", needs=(_INSTRUMENTED,))


@instrumental(
    "First-stage F",
    "The F test of the excluded instruments. With several endogenous predictors, the smallest of "
    "Sanderson and Windmeijer's, each given the others.",
    in_tables=ALWAYS,
    leads=ALWAYS,
)
def first_stage_f(fit: Fit) -> float:
    return float(np.min(list(first_stage(extra(fit, Instruments)).values())))


@instrumental("Wu–Hausman F", "The test that the instrumented predictors are exogenous after all.")
def wu_hausman(fit: Fit) -> float:
    return endogeneity(extra(fit, Instruments)).f


@instrumental("Wu–Hausman p", "The p-value of that F.", form="p")
def wu_hausman_p(fit: Fit) -> float:
    return endogeneity(extra(fit, Instruments)).p_value


@instrumental(
    "Sargan χ²",
    "The test that the instruments agree with each other; with robust errors, Hansen's J.",
    needs=(_INSTRUMENTED, _OVERIDENTIFIED),
    relabel=(ROBUST, "Hansen's J"),
)
def sargan(fit: Fit) -> float:
    return overidentification(extra(fit, Instruments)).statistic


@instrumental(
    "Sargan p",
    "The p-value of that χ².",
    form="p",
    needs=(_INSTRUMENTED, _OVERIDENTIFIED),
    relabel=(ROBUST, "p of Hansen's J"),
)
def sargan_p(fit: Fit) -> float:
    return overidentification(extra(fit, Instruments)).p_value
