"""Rounds numbers for print: true minus signs, one format a row, and no false zeros.

A number's `form` says what kind it is: "p", "count", "criterion" (AIC and the like), "unitless"
(R² and the like), or anything else for a number in the units of the data.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from string import Formatter
from typing import Any

from smreport.document.parts import DASH, Cell

SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")

# Beyond these, a power of ten reads better.
_MOST_DECIMALS = 7
_SMALLEST = 1e-4
_LARGEST = 1e12

_FLOAT_DECIMALS = 15  # a float holds no more
_NARROW_SPACE = "\u202f"  # separates thousands where the comma is the decimal mark


def _decimals_for(value: float, figures: int) -> int:
    """Return the decimals that show so many significant figures. They may be negative."""
    return figures - 1 - math.floor(math.log10(abs(value)))


def _rounds_to_zero(size: float, decimals: int) -> bool:
    """Say whether a size that is not zero would be printed as zero."""
    return 0 < size <= 0.5 * 10.0**-decimals


def _finite_sizes(values: Sequence[float]) -> list[float]:
    return [abs(value) for value in values if math.isfinite(value)]


@dataclass(frozen=True)
class Numbers(Formatter):
    """One style's rules for printing numbers. Its `format` puts numbers into sentences."""

    digits: int = 3
    flexible: bool = True  # small numbers may take more decimals
    decimal: str = "."
    bare: tuple[str, ...] = ()  # the forms that take no zero before the point
    short_p: bool = False  # two decimals from 0.01 up
    is_fixed: bool = False  # digits were asked for, so large numbers take no fewer

    @cached_property
    def _symbols(self) -> dict[int, str]:
        """The translation from Python's signs and separators to this style's."""
        if self.decimal == ",":
            return str.maketrans({"-": "−", ".": ",", ",": _NARROW_SPACE})
        return str.maketrans({"-": "−"})

    def format_field(self, value: Any, format_spec: str) -> str:
        """Format one field of a sentence, with this style's symbols if it is a number."""
        text = format(value, format_spec)
        return text if isinstance(value, str) else text.translate(self._symbols)

    # How many decimals

    def decimals(self, size: float) -> int:
        """Return the usual decimals, or enough for two significant figures of a small size."""
        units_in_last_place = 2 if self.flexible else 0.5
        if 0 < size < units_in_last_place * 10.0**-self.digits:
            return _decimals_for(size, 2)
        return self.digits

    def for_estimate(
        self,
        value: float,
        spread: float = math.nan,
        limits: tuple[float, float] | None = None,
        null: float = 0,
    ) -> int:
        """Return the decimals that an estimate's uncertainty calls for.

        `spread` is its standard error, `limits` its interval, and `null` the value of no effect.
        """
        if limits and not spread > 0:
            spread = limits[1] - limits[0]
        precision = spread if 0 < spread < math.inf else abs(value)
        decimals = self.decimals(precision)

        # A large estimate needs four figures of its error at most, or six of its own.
        is_large = max(precision, abs(value) / 100) >= 10.0 ** (4 - self.digits)
        if is_large and not self.is_fixed and 0 < abs(value) < math.inf:
            for_error = max(_decimals_for(precision, 4), 0)
            for_value = max(_decimals_for(value, 6), _decimals_for(precision, 2), 0)
            decimals = min(decimals, for_error, for_value)

        # A very precise one stops at four figures, unless its limits need more to differ.
        has_distinct_limits = limits is not None and precision > 1e-9 * abs(value)
        is_very_precise = decimals > self.digits and not has_distinct_limits
        if is_very_precise and value != null and math.isfinite(value):
            decimals = min(decimals, max(_decimals_for(value - null, 4), self.digits))

        # No limit may round onto the null.
        for limit in limits or ():
            gap = abs(limit - null)
            if _rounds_to_zero(gap, decimals):
                decimals = min(_decimals_for(2 * gap, 1), decimals + 3)
        return decimals

    def for_spread(self, spread: float) -> int:
        """Return the decimals of the summary statistics of a variable with this spread."""
        if self.is_fixed or not 0 < spread < math.inf:
            return self.digits
        fewest = 1 if spread < 100 else 0
        return max(_decimals_for(spread, max(self.digits, 2)), fewest)

    def _for_row(self, sizes: Sequence[float], form: str) -> int:
        """Return the decimals that the values of one metric share."""
        if form == "count":
            return 0 if all(size % 1 == 0 for size in sizes) else 2
        if form == "criterion":
            return min(self.digits, 2)
        if form == "unitless":
            decimals = self.digits
            for size in sizes:
                gap = 1 - size  # 0.99996 is not a perfect fit, but rounding error is no gap
                if gap > 1e-7 and _rounds_to_zero(gap, self.digits):
                    decimals = max(decimals, _decimals_for(gap, 1))
            return decimals
        if not self.is_fixed and sizes and min(sizes) >= 100:
            return min(self.digits, max(_decimals_for(min(sizes), 5), 0))
        return self.decimals(max(sizes, default=0))

    def _exact_decimals(self, sizes: Sequence[float]) -> int | None:
        """Return the fewest decimals that lose nothing, if that is fewer than the usual."""
        for decimals in range(self.digits):
            if all(round(size, decimals) == size for size in sizes):
                return decimals
        return None

    # Numbers as text

    def text(self, value: float, decimals: int) -> str:
        """Print a value. One that would look like zero gets two significant figures."""
        size = abs(value)
        # Most numbers need no separator and no translation, and a table may have thousands.
        if _SMALLEST <= size < 999 and size * 10**decimals > 0.5 and self.decimal == ".":
            return f"{size:.{decimals}f}" if value > 0 else f"−{size:.{decimals}f}"
        if math.isnan(value):
            return "—"
        if math.isinf(value):
            return "∞" if value > 0 else "−∞"
        if size >= _LARGEST:
            return self._scientific(value, 2)
        if _rounds_to_zero(size, decimals):
            decimals = _decimals_for(size, 2)
        if decimals > max(_MOST_DECIMALS, self.digits) and 0 < size < _SMALLEST:
            mantissa_decimals = decimals + math.floor(math.log10(size))
            return self._scientific(value, min(max(mantissa_decimals, 1), 4))
        value = value + 0.0  # turns −0 into 0
        return f"{value:,.{min(decimals, _FLOAT_DECIMALS)}f}".translate(self._symbols)

    def _scientific(self, value: float, decimals: int) -> str:
        mantissa, exponent = f"{value:.{decimals}e}".split("e")
        power = str(int(exponent)).translate(SUPERSCRIPTS)
        return f"{mantissa.translate(self._symbols)} × 10{power}"

    def _without_leading_zero(self, text: str) -> str:
        sign = text[0] if text[0] in "−<>" else ""
        if text.startswith(f"{sign}0{self.decimal}"):
            return sign + text.removeprefix(f"{sign}0")
        return text

    def p_value(self, value: float) -> str:
        """Print a p-value, or a bound on one that is extreme."""
        would_round_to_05 = 0.045 <= value < 0.05
        if value < 0.001:
            text = "<" + self.text(0.001, 3)
        elif self.short_p and value > 0.99:
            text = ">" + self.text(0.99, 2)
        elif self.short_p and value >= 0.01 and not would_round_to_05:
            text = self.text(value, 2)
        else:
            text = self.text(value, 3)
        return self._without_leading_zero(text) if "p" in self.bare else text

    def p_relation(self, value: float) -> str:
        """Return what follows p in a sentence: "= 0.034" or "< 0.001"."""
        text = self.p_value(value)
        return f"{text[0]} {text[1:]}" if text[0] in "<>" else f"= {text}"

    def row(self, values: Sequence[float], form: str) -> list[str]:
        """Print the values of one metric, all in the same format."""
        if form == "p":
            return [self.p_value(value) for value in values]
        sizes = _finite_sizes(values)
        decimals = self._for_row(sizes, form)
        # If one more decimal keeps a value from looking like zero, its neighbours take it too.
        if any(0.5 < size * 10.0 ** (decimals + 1) <= 5 for size in sizes):
            decimals += 1
        texts = [self.text(value, decimals) for value in values]
        if form in self.bare:
            return [self._without_leading_zero(text) for text in texts]
        return texts

    def one(self, value: float, form: str = "statistic") -> str:
        """Print a value that has no neighbours to match."""
        return self.row([value], form)[0]

    def ungrouped(self, text: str, largest: float) -> str:
        """Drop the thousands separator if the largest value has four digits, as a year does."""
        if largest >= 1e4:
            return text
        return text.replace(",".translate(self._symbols), "")

    # Numbers as cells

    def cell(self, value: float, text: str, mark: str = "") -> Cell:
        """Return the cell of a value that is already printed as `text`."""
        if math.isnan(value):
            return DASH
        point = text.find(self.decimal)
        if point < 0:
            point = len(text.rstrip(")]"))
        return Cell(text, value if math.isfinite(value) else None, point, mark)

    def cells(self, values: Sequence[float], form: str) -> list[Cell]:
        """Return cells for the values of one metric, all in the same format."""
        texts = self.row(values, form)
        return [self.cell(value, text) for value, text in zip(values, texts, strict=True)]

    def as_given(self, values: Sequence[float]) -> list[Cell]:
        """Return cells for the user's own numbers, with no more decimals than they have."""
        sizes = _finite_sizes(values)
        decimals = self._exact_decimals(sizes)
        if decimals is None or (decimals > 0 and self.is_fixed):
            return self.cells(values, "units")
        largest = max(sizes, default=0)
        return [
            self.cell(value, self.ungrouped(self.text(value, decimals), largest))
            for value in values
        ]
