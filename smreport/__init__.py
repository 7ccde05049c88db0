"""Fit metrics, model comparison and journal-ready reports for statsmodels."""

from smreport.adapters import register
from smreport.api.combination import Combination, combine
from smreport.api.comparison import Comparison, compare
from smreport.api.description import Description, describe
from smreport.api.diagnosis import Diagnosis, diagnose
from smreport.api.evaluation import Evaluation, evaluate
from smreport.api.reporting import Report, report
from smreport.api.selection import Selection, select
from smreport.api.tabulation import Table, table
from smreport.api.validation import CrossValidation, cross_validate
from smreport.core.capabilities import Errors, Likelihood
from smreport.core.coefficients import Coefficients
from smreport.core.fit import Fit
from smreport.core.predictions import Predictions
from smreport.document.style import STYLES, Style
from smreport.document.text import Markup
from smreport.errors import (
    DataError,
    OptionError,
    SaveError,
    SmreportError,
    UnsoundFitError,
    UnsupportedModelError,
)
from smreport.metrics import METRICS, Metric

__all__ = [
    "METRICS",
    "STYLES",
    "Coefficients",
    "Combination",
    "Comparison",
    "CrossValidation",
    "DataError",
    "Description",
    "Diagnosis",
    "Errors",
    "Evaluation",
    "Fit",
    "Likelihood",
    "Markup",
    "Metric",
    "OptionError",
    "Predictions",
    "Report",
    "SaveError",
    "Selection",
    "SmreportError",
    "Style",
    "Table",
    "UnsoundFitError",
    "UnsupportedModelError",
    "combine",
    "compare",
    "cross_validate",
    "describe",
    "diagnose",
    "evaluate",
    "register",
    "report",
    "select",
    "table",
]
