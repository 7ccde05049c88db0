"""Fit metrics, model comparison and journal-ready reports for statsmodels."""

from smreport.adapters import register
from smreport.api.verbs.anova import Anova, anova
from smreport.api.verbs.combine import Combination, combine
from smreport.api.verbs.compare import Comparison, compare
from smreport.api.verbs.cross_validate import CrossValidation, cross_validate
from smreport.api.verbs.describe import Description, describe
from smreport.api.verbs.diagnose import Diagnosis, diagnose
from smreport.api.verbs.effects import Effects, effects
from smreport.api.verbs.evaluate import Evaluation, evaluate
from smreport.api.verbs.hypotheses import Hypotheses, hypotheses
from smreport.api.verbs.means import Means, means
from smreport.api.verbs.pool import Pooled, pool
from smreport.api.verbs.report import Report, report
from smreport.api.verbs.select import Selection, select
from smreport.api.verbs.table import Table, table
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
from smreport.model.capabilities import Likelihood
from smreport.model.coefficients import Coefficients
from smreport.model.fit import Fit
from smreport.model.predictions import Predictions
from smreport.model.standard_errors import Errors

__all__ = [
    "METRICS",
    "STYLES",
    "Anova",
    "Coefficients",
    "Combination",
    "Comparison",
    "CrossValidation",
    "DataError",
    "Description",
    "Diagnosis",
    "Effects",
    "Errors",
    "Evaluation",
    "Fit",
    "Hypotheses",
    "Likelihood",
    "Markup",
    "Means",
    "Metric",
    "OptionError",
    "Pooled",
    "Predictions",
    "Report",
    "SaveError",
    "Selection",
    "SmreportError",
    "Style",
    "Table",
    "UnsoundFitError",
    "UnsupportedModelError",
    "anova",
    "combine",
    "compare",
    "cross_validate",
    "describe",
    "diagnose",
    "effects",
    "evaluate",
    "hypotheses",
    "means",
    "pool",
    "register",
    "report",
    "select",
    "table",
]
