"""The tests that an option's value must pass. Each has the words for what it wants."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Integral, Real
from reprlib import repr as brief
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from smreport.errors import OptionError, unknown


class Rule(NamedTuple):
    passes: Callable[[Any], object]
    wanted: str

    def __call__(self, name: str, value: Any) -> None:
        if not self.passes(value):
            raise OptionError(f"{name} is {brief(value)}. Pass {self.wanted}.")


def is_flag(value: object) -> bool:
    return isinstance(value, Integral | np.bool_) and value in (0, 1)


def is_whole(value: Any, lowest: int, highest: float = np.inf) -> bool:
    return (
        isinstance(value, Integral)
        and not isinstance(value, bool)
        and lowest <= int(value) <= highest
    )


def is_share(value: Any) -> bool:
    return isinstance(value, Real) and 0 < float(value) < 1


def is_mapping(value: object) -> bool:
    return isinstance(value, Mapping | pd.Series)


def is_list(value: object) -> bool:
    return (
        isinstance(value, Iterable)
        and not isinstance(value, str | bytes)
        and not isinstance(value, Mapping)
    )


def is_text(value: object) -> bool:
    return isinstance(value, str | Real) and not isinstance(value, bool)


def each(value: Any) -> list[Any]:
    """The items of an option that takes one value, a list of them, or a dict."""
    if isinstance(value, Mapping):
        return list(value.values())
    return list(value) if is_list(value) else [value]


def one_of(choices: Collection[str], what: str | None = None) -> Callable[[str, Any], None]:
    """For one name, or with `what` a list of them."""

    def check(name: str, value: Any) -> None:
        for item in each(value) if what else [value]:
            if not isinstance(item, str) or item not in choices:
                raise unknown(what or name, item, choices)

    return check


def whole(lowest: int, highest: float = np.inf) -> Rule:
    upper = f" to {highest:,}" if highest < np.inf else ""
    return Rule(lambda v: is_whole(v, lowest, highest), f"a whole number from {lowest}{upper}")


FLAG = Rule(is_flag, "True or False")
FLAG_BY_MODEL = Rule(
    lambda value: all(map(is_flag, each(value))), "True or False, or one of them for each model"
)
LEVEL = Rule(is_share, "a level between 0 and 1, such as 0.95")
TEXT = Rule(is_text, "text")
TERMS = Rule(
    lambda v: all(is_text(item) or isinstance(item, re.Pattern) for item in each(v)),
    "terms or compiled regular expressions",
)
