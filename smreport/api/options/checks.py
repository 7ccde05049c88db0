"""The checks of particular shared options. Those of general use are in `rules.py`."""

from collections.abc import Mapping
from numbers import Real
from os import PathLike
from typing import Any

from smreport.api.options.rules import (
    Rule,
    all_items,
    each,
    is_flag,
    is_list,
    is_mapping,
    is_share,
    is_text,
    is_whole,
    matching,
    one_of,
)
from smreport.document.style import STYLES, Style
from smreport.errors import OptionError
from smreport.model.thresholds import FIELDS
from smreport.render.markup import check_templates


def _is_labels(value: Any) -> bool:
    return is_mapping(value) and all(is_text(label) for label in each(value))


def _is_levels(value: Any) -> bool:
    return isinstance(value, Mapping) and all(_is_labels(labels) for labels in value.values())


def _is_stars(value: Any) -> bool:
    return is_flag(value) or all(is_share(level) for level in each(value))


def _is_folds(value: Any) -> bool:
    if isinstance(value, str):
        return value == "loo"
    return is_whole(value, lowest=2) or hasattr(value, "split") or is_list(value)


LABELS = Rule(
    _is_labels, "a dict from variables or terms to text; the labels of levels go in levels="
)
LEVELS = Rule(_is_levels, 'a dict for each variable, such as {"am": {0: "Automatic", 1: "Manual"}}')
STARS = Rule(_is_stars, "True, or levels such as [0.05, 0.01]")
FOLDS = Rule(_is_folds, 'a number from 2, "loo", a scikit-learn splitter or (train, test) pairs')
NOTES = Rule(all_items(lambda note: isinstance(note, str | None)), "text, or a list of it")
FOCUS = Rule(all_items(lambda term: isinstance(term, str)), "variables or terms")
COLUMN_GROUPS = Rule(is_mapping, "a dict from titles to model names")
USER_ROWS = Rule(is_mapping, "a dict from each row's title to its values")
EXECUTOR = Rule(lambda value: hasattr(value, "submit"), "a concurrent.futures.Executor")
ACCEPTABLE_ERROR = Rule(lambda rmse: isinstance(rmse, Real) and float(rmse) > 0, "a positive RMSE")
CROSS_REFERENCE = matching(
    r"[A-Za-z]([A-Za-z0-9_:.-]*[A-Za-z0-9])?", "letters, digits and _ : . -, as in 'tab:main'"
)
PREFIX = matching(
    r"[A-Za-z0-9.-]{0,12}", "up to 12 letters, digits, full stops or hyphens, as in 'A' or 'S2.'"
)
_CORRELATION = Rule(is_share, "a name, or a correlation between 0 and 1")
_FOLDER = Rule(lambda value: isinstance(value, str | PathLike), "a folder")


def metrics(name: str, value: Any) -> None:
    """Catch `compare(a, b)`, whose second model lands in `metrics`. Keys are checked later."""
    if hasattr(value, "params"):
        raise OptionError("A fitted result was given as the metrics. Pass several as one list.")


def style(name: str, value: Any) -> None:
    """Accept a Style, or the name of a preset."""
    if not isinstance(value, Style):
        one_of(STYLES)(name, value)


def field(name: str, value: Any) -> None:
    """Accept the name of a field of research, or a correlation."""
    if isinstance(value, str):
        one_of(FIELDS)(name, value.lower().replace("_", " "))
    else:
        _CORRELATION(name, value)


def templates(name: str, value: Any) -> None:
    """Accept a folder of templates."""
    _FOLDER(name, value)
    check_templates(value)
