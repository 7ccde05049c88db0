"""Rounds numbers for print: true minus signs, one format a row, and no false zeros."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from string import Formatter
from typing import Any

from smreport.document.parts import DASH, Cell

SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
MOST_DECIMALS = 7  # beyond this, and from LARGEST, a power of ten reads better
LARGEST = 1e12


def _places(value: float, figures: int) -> int:
    """The decimals that show so many significant figures."""
    return figures - 1 - math.floor(math.log10(abs(value)))


@dataclass(frozen=True)
class Numbers(Formatter):
    digits: int = 3
    flexible: bool = True  # small numbers may take more decimals
    decimal: str = "."
    bare: tuple[str, ...] = ()  # the forms that take no zero before the point
    short_p: bool = False  # two decimals from 0.01 up
    is_fixed: bool = False  # digits were asked for, so large numbers take no fewer

    @cached_property
    def _symbols(self) -> dict[int, str]:
        return {45: "−"} | ({46: ",", 44: "\u202f"} if self.decimal == "," else {})

    @cached_property
    def _smallest(self) -> float:
        return (2 if self.flexible else 0.5) * 10.0**-self.digits

    def format_field(self, value: Any, format_spec: str) -> str:
        """For sentences: `format` with this style's symbols in its numbers."""
        text = format(value, format_spec)
        return text if isinstance(value, str) else text.translate(self._symbols)

    def decimals(self, size: float) -> int:
        """Enough to show two significant digits of something too small for the usual number."""
        if 0 < size < self._smallest:
            return _places(size, 2)
        return self.digits

    def for_estimate(
        self,
        value: float,
        spread: float = math.nan,
        limits: tuple[float, float] | None = None,
        null: float = 0,
    ) -> int:
        """The decimals that its uncertainty calls for. No limit may round onto the null."""
        spread = limits[1] - limits[0] if limits and not spread > 0 else spread
        size = spread if 0 < spread < math.inf else abs(value)
        decimals = self.decimals(size)
        is_large = max(size, abs(value) / 100) >= 10.0 ** (4 - self.digits)
        if is_large and not self.is_fixed and 0 < abs(value) < math.inf:
            decimals = min(decimals, max(_places(size, 4), 0))
            decimals = min(decimals, max(_places(value, 6), _places(size, 2), 0))
        is_plain = decimals <= self.digits or (limits and size > 1e-9 * abs(value))
        if not is_plain and value != null and math.isfinite(value):
            decimals = min(decimals, max(_places(value - null, 4), self.digits))
        for limit in limits or ():
            if 0 < (gap := abs(limit - null)) <= 0.5 * 10.0**-decimals:
                decimals = min(-math.floor(math.log10(2 * gap)), decimals + 3)
        return decimals

    def for_spread(self, spread: float) -> int:
        """The decimals of a variable's summary statistics."""
        if self.is_fixed or not 0 < spread < math.inf:
            return self.digits
        return max(_places(spread, max(self.digits, 2)), int(spread < 100))

    def text(self, value: float, decimals: int) -> str:
        size = abs(value)
        if 1e-4 <= size < 999 and size * 10**decimals > 0.5 and self.decimal == ".":  # most numbers
            return f"{size:.{decimals}f}" if value > 0 else f"−{size:.{decimals}f}"
        if not size < math.inf:
            return "—" if math.isnan(value) else "∞" if value > 0 else "−∞"
        if 0 < size <= 0.5 * 10.0**-decimals:
            decimals = _places(size, 2)
        if size >= LARGEST or (decimals > max(MOST_DECIMALS, self.digits) and 0 < size < 1e-4):
            figures = (
                2 if size >= LARGEST else min(max(decimals + math.floor(math.log10(size)), 1), 4)
            )
            mantissa, exponent = f"{value:.{figures}e}".split("e")
            power = str(int(exponent)).translate(SUPERSCRIPTS)
            return f"{mantissa.translate(self._symbols)} × 10{power}"
        return f"{value + 0.0:,.{min(decimals, 15)}f}".translate(self._symbols)

    def cell(self, value: float, text: str, mark: str = "") -> Cell:
        if value != value:
            return DASH
        point = text.find(self.decimal)
        return Cell(
            text,
            value if abs(value) < math.inf else None,
            point if point >= 0 else len(text.rstrip(")]")),
            mark,
        )

    def p_value(self, value: float) -> str:
        if value < 0.001:
            text = "<" + self.text(0.001, 3)
        elif self.short_p and value > 0.99:
            text = ">" + self.text(0.99, 2)
        else:
            coarse = self.short_p and value >= 0.01 and not 0.045 <= value < 0.05
            text = self.text(value, 2 if coarse else 3)
        return self._without_zero(text) if "p" in self.bare else text

    def p_relation(self, value: float) -> str:
        """What follows p in a sentence: "= 0.034" or "< 0.001"."""
        text = self.p_value(value)
        return f"{text[0]} {text[1:]}" if text[0] in "<>" else f"= {text}"

    def _without_zero(self, text: str) -> str:
        sign = text[0] if text[0] in "−<>" else ""
        return sign + text[len(sign) + 1 :] if text.startswith(f"{sign}0{self.decimal}") else text

    def row(self, values: Sequence[float], form: str) -> list[str]:
        """Values of one metric, all in the same format."""
        if form == "p":
            return [self.p_value(value) for value in values]
        sizes = [abs(value) for value in values if abs(value) < math.inf]
        if form == "count":
            decimals = 0 if all(size % 1 == 0 for size in sizes) else 2
        elif form == "criterion":
            decimals = min(self.digits, 2)
        elif form == "unitless":  # 0.99996 is not a perfect fit
            gaps = [1 - size for size in sizes if 1e-7 < 1 - size <= 0.5 * 10.0**-self.digits]
            decimals = max([self.digits, *(-math.floor(math.log10(gap)) for gap in gaps)])
        elif not self.is_fixed and sizes and min(sizes) >= 100:
            decimals = min(self.digits, max(_places(min(sizes), 5), 0))
        else:
            decimals = self.decimals(max(sizes, default=0))
        if any(0.5 < size * 10.0 ** (decimals + 1) <= 5 for size in sizes):
            decimals += 1  # rather than give one value more than its neighbours
        texts = [self.text(value, decimals) for value in values]
        return [self._without_zero(text) for text in texts] if form in self.bare else texts

    def ungrouped(self, text: str, largest: float) -> str:
        """Four digits may be a year, which takes no separator."""
        return text.replace(",".translate(self._symbols), "") if largest < 1e4 else text

    def as_given(self, values: Sequence[float]) -> list[Cell]:
        """The user's own numbers, with no more decimals than they have."""
        sizes = [abs(value) for value in values if abs(value) < math.inf]
        exact = (d for d in range(self.digits) if all(round(size, d) == size for size in sizes))
        decimals = next(exact, None)
        if decimals is None or (decimals and self.is_fixed):
            return self.cells(values, "units")
        texts = (self.ungrouped(self.text(v, decimals), max(sizes, default=0)) for v in values)
        return list(map(self.cell, values, texts, strict=False))

    def one(self, value: float, form: str = "statistic") -> str:
        return self.row([value], form)[0]

    def cells(self, values: Sequence[float], form: str) -> list[Cell]:
        return list(map(self.cell, values, self.row(values, form), strict=False))
