"""Reads hypotheses such as "wt + 100 * hp = 0". They are parsed, and never run as code."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np
from patsy import DesignInfo, PatsyError

from smreport.errors import OptionError, listed, unknown
from smreport.formula.terms import Column
from smreport.numerics.arrays import Array, floats

_NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_OPERATOR = re.compile(r"\*\*|[=!<>]=|[-−+*×/=(),<>^]")
_SPELLINGS = {"==": "=", "−": "-", "×": "*"}
_QUOTED = re.compile(r"`([^`]*)`")
_WORD = re.compile(r"(?:[^-+*/=(),\[<>^]|\[[^\]]*\]?|\((?:[^()]|\([^()]*\))*\))+")
_NAME_GOES_ON = re.compile(r"[\w.:(\[]")
_MOST_FACTORS_REORDERED = 4

type Token = str | int  # an operator or a number as it was typed, or a coefficient's position


class Restrictions(NamedTuple):
    """The hypothesis that `weights @ coefficients` equals `constants`, and how it was written."""

    weights: Array
    constants: Array
    tokens: Sequence[Token]


def _loosely(name: str) -> str:
    """Return a formula's code without what its engine respells: spaces and the kind of quotes."""
    if not any(symbol in name for symbol in "([:"):
        return name  # or else a column called "a-b" would be taken for a − b
    return "".join(name.split()).replace('"', "'")


def _spellings(column: Column) -> Iterator[str]:
    """Yield a column's name, and those with its factors in other orders."""
    yield column.name
    if 1 < len(column.factors) <= _MOST_FACTORS_REORDERED:
        for factors in permutations(column.factors):
            yield ":".join(factor.code + factor.part for factor in factors)


class CoefficientNames:
    """Finds coefficients by the names that users type.

    Where a model has several equations, a title tells them apart, as in "Hurdle: age". A bare name
    belongs to the equation with no title, or else to the only one that has it.
    """

    def __init__(self, columns: Sequence[Column], titles: Sequence[str]) -> None:
        self.full_names = [
            f"{title}: {column.name}" if title else column.name
            for column, title in zip(columns, titles, strict=True)
        ]
        self._exact = {name: place for place, name in enumerate(self.full_names)}
        self._loose: dict[str, set[int]] = {}
        self._without_title: dict[str, set[int]] = {}
        for place, (column, title) in enumerate(zip(columns, titles, strict=True)):
            for name in _spellings(column):
                self._without_title.setdefault(_loosely(name), set()).add(place)
                full_name = f"{title}: {name}" if title else name
                self._loose.setdefault(_loosely(full_name), set()).add(place)
        self._longest_typed = 3 * max(map(len, self.full_names))  # it allows for added spaces

    def _candidates(self, name: str) -> set[int]:
        if name in self._exact:
            return {self._exact[name]}
        loose = _loosely(name)
        return self._loose.get(loose) or self._without_title.get(loose, set())

    def place(self, name: str) -> int:
        """Return the position of the one coefficient that has this name."""
        places = sorted(self._candidates(name))
        if not places:
            raise unknown("coefficient", name, self.full_names)
        if len(places) > 1:
            choices = listed(repr(self.full_names[place]) for place in places)
            raise OptionError(f"{name!r} could be any of {choices}. Write one of those in full.")
        return places[0]

    def leading(self, text: str) -> str | None:
        """Return the longest name that the text starts with. A number is never a name."""
        for end in range(min(len(text), self._longest_typed), 0, -1):
            name = text[:end]
            is_whole = not _NAME_GOES_ON.match(text, end)
            if is_whole and self._candidates(name) and not _NUMBER.fullmatch(name):
                return name
        return None


def _tokens(text: str, names: CoefficientNames) -> Iterator[Token]:
    """Split a hypothesis. A name may itself hold operators, so names are looked for first."""
    while text := text.lstrip():
        if quoted := _QUOTED.match(text):
            typed = quoted[0]
            yield names.place(quoted[1])
        elif name := names.leading(text):
            typed = name
            yield names.place(name)
        elif symbol := _OPERATOR.match(text) or _NUMBER.match(text):
            typed = symbol[0]
            yield _SPELLINGS.get(typed, typed)
        else:
            word = _WORD.match(text)
            assert word
            raise unknown("coefficient", word[0].strip(), names.full_names)
        text = text[len(typed) :]


def _unreadable(text: str, tokens: Sequence[Token]) -> OptionError:
    if {"<", ">", "<=", ">=", "!="}.intersection(tokens):
        remedy = "Write the null hypothesis, with =. The test is two-sided."
    else:
        remedy = (
            'Write a linear equation in the coefficients, such as "a + 2 * b = 0". For a product '
            'or a ratio, pass a function, such as lambda b: b["x"] / b["z"].'
        )
    return OptionError(f"The hypothesis {text!r} cannot be read. {remedy}")


def parse_restrictions(text: str, names: CoefficientNames) -> Restrictions:
    """Read one or more linear equations. An expression with no "=" is set equal to zero."""
    tokens = list(_tokens(text, names))
    stand_ins: Mapping[int, str] = {t: f"b{t}_" for t in tokens if isinstance(t, int)}
    if not stand_ins:
        raise OptionError(
            f"The hypothesis {text!r} has no coefficient. Use any of "
            f"{listed(map(repr, names.full_names))}, in backticks if its name is a number."
        )
    code = " ".join(token if isinstance(token, str) else stand_ins[token] for token in tokens)
    try:
        parsed = DesignInfo(list(stand_ins.values())).linear_constraint(code)
    except PatsyError as error:
        raise _unreadable(text, tokens) from error
    weights = np.zeros((len(parsed.coefs), len(names.full_names)))
    weights[:, list(stand_ins)] = parsed.coefs
    constants = floats(parsed.constants).ravel()
    if not (np.isfinite(weights).all() and np.isfinite(constants).all()):
        raise OptionError(f"The hypothesis {text!r} divides by zero. Correct its numbers.")
    return Restrictions(weights, constants, tokens)
