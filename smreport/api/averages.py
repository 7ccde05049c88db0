"""What the `average` methods of a comparison and of a selection share."""

import pandas as pd

from smreport.compose.wording.notes import statement
from smreport.errors import UnsupportedModelError
from smreport.estimates.averaging import Averaged
from smreport.model.notes import Note, Topic


def require_weights(doubt: Topic | None) -> None:
    """Refuse to average if there is a doubt that keeps the criterion from giving weights."""
    if doubt:
        raise UnsupportedModelError(
            f"These models have no weights to average by, because {statement(Note(doubt))}. Report "
            "the full model, or use a criterion or a model that suits the data."
        )


def averages_frame(averaged: Averaged) -> pd.DataFrame:
    """Return a row for each coefficient."""
    columns = {
        "estimate": averaged.overall.values,
        "std_error": averaged.overall.std_errors,
        "conditional_estimate": averaged.conditional.values,
        "conditional_std_error": averaged.conditional.std_errors,
    }
    names = [coefficient.name for coefficient in averaged.coefficients]
    return pd.DataFrame(columns, pd.Index(names, name="term"))
