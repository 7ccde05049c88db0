"""The general checks of an option's value. Each says in its error what it wants."""

import math
import re
import reprlib
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from smreport.errors import OptionError, unknown

# Takes an option's name and value, and raises OptionError if the value will not do.
type Check = Callable[[str, Any], None]


class Rule(NamedTuple):
    """A check made of a predicate, and of the words that complete "Pass ..." if it fails."""

    passes: Callable[[Any], bool]
    wanted: str

    def __call__(self, name: str, value: Any) -> None:
        if not self.passes(value):
            raise OptionError(f"{name} is {reprlib.repr(value)}. Pass {self.wanted}.")


def is_flag(value: object) -> bool:
    """Accept True and False, NumPy's too, and 1 and 0."""
    return isinstance(value, Integral | np.bool_) and value in (0, 1)


def is_whole(value: Any, lowest: int, highest: float = math.inf) -> bool:
    if isinstance(value, bool) or not isinstance(value, Integral):
        return False
    return lowest <= int(value) <= highest


def is_share(value: Any) -> bool:
    """Accept a number strictly between 0 and 1."""
    return isinstance(value, Real) and 0 < float(value) < 1


def is_mapping(value: object) -> bool:
    return isinstance(value, Mapping | pd.Series)


def is_list(value: object) -> bool:
    """Accept anything that can be iterated over, except text and dicts."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def is_text(value: object) -> bool:
    """Accept a string, or a number, since a year can be a label or the name of a column."""
    return isinstance(value, str | Real) and not isinstance(value, bool)


def is_term(value: object) -> bool:
    return is_text(value) or isinstance(value, re.Pattern)


def each(value: Any) -> list[Any]:
    """Return the items of an option that takes one value, a list of them, or a dict."""
    if isinstance(value, Mapping):
        return list(value.values())
    return list(value) if is_list(value) else [value]


def all_items(passes: Callable[[Any], bool]) -> Callable[[Any], bool]:
    """Extend a predicate of one value to a list or a dict of them."""
    return lambda value: all(passes(item) for item in each(value))


def one_of(choices: Collection[str]) -> Check:
    """Make the check of an option that takes one of these names."""

    def check(name: str, value: Any) -> None:
        if not isinstance(value, str) or value not in choices:
            raise unknown(name, value, choices)

    return check


def some_of(choices: Collection[str], noun: str) -> Check:
    """Make the check of an option that takes any of these names. Errors call each a `noun`."""

    def check(name: str, value: Any) -> None:
        for item in each(value):
            one_of(choices)(noun, item)

    return check


def whole(lowest: int, highest: float = math.inf) -> Rule:
    """Make the check of a whole number within these bounds, which are included."""
    wanted = f"a whole number from {lowest}"
    if highest < math.inf:
        wanted += f" to {highest:,}"
    return Rule(lambda value: is_whole(value, lowest, highest), wanted)


def matching(pattern: str, wanted: str) -> Rule:
    """Make the check of a string that must match a regular expression from end to end."""
    return Rule(lambda value: isinstance(value, str) and bool(re.fullmatch(pattern, value)), wanted)


FLAG = Rule(is_flag, "True or False")
FLAG_BY_MODEL = Rule(all_items(is_flag), "True or False, or one of them for each model")
LEVEL = Rule(is_share, "a level between 0 and 1, such as 0.95")
TEXT = Rule(is_text, "text")
TERMS = Rule(all_items(is_term), "terms or compiled regular expressions")
