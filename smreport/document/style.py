"""Style presets. A preset is data: copy one with dataclasses.replace to make your own."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from smreport.document.numbers import Numbers
from smreport.document.text import Italic, spans


@dataclass(frozen=True)
class Style:
    digits: int = 3
    statistic: tuple[str, ...] = ("std_error",)
    layout: Literal["beneath", "beside"] = "beneath"
    interval: str = "[{}, {}]"
    exponentiate: bool = False
    stars: tuple[float, ...] = (0.05, 0.01, 0.001)  # when they are asked for
    no_leading_zero: tuple[str, ...] = ()  # "p", "unitless"
    short_p: bool = False
    reference_rows: bool = False
    intercept_last: bool = False
    metrics: tuple[str, ...] | None = None
    italic_captions: bool = False
    words: Mapping[str, str] = field(default_factory=dict)  # for headings and metric labels

    def word(self, usual: str) -> str:
        return self.words.get(usual, usual)

    def numbers(self, digits: int | None, decimal: str) -> Numbers:
        chosen = self.digits if digits is None else digits
        flexible = digits is None and chosen >= 3
        return Numbers(
            chosen, flexible, decimal, self.no_leading_zero, self.short_p, digits is not None
        )


STYLES = {
    "default": Style(),
    "apa": Style(
        digits=2,
        statistic=("std_error", "interval", "p_value"),
        layout="beside",
        no_leading_zero=("p", "unitless"),
        italic_captions=True,
        words={
            **{symbol: Italic(symbol) for symbol in ("SE", "p", "t", "z", "N", "F")},
            "Estimate": Italic("B"),
            "Term": "Predictor",
            "Notes.": Italic("Note."),
            "R²": spans(Italic("R"), "²"),
            "Adjusted R²": spans("Adjusted ", Italic("R"), "²"),
        },
    ),
    "economics": Style(
        stars=(0.1, 0.05, 0.01),
        intercept_last=True,
        words={
            "Intercept": "Constant",
            "N": "Observations",
            "Response": "Dependent variable",
            "Term": "",
            "Notes.": Italic("Notes:"),
        },
    ),
    "medical": Style(
        digits=2,
        statistic=("interval", "p_value"),
        layout="beside",
        interval="{} to {}",
        exponentiate=True,
        no_leading_zero=("p",),
        short_p=True,
        reference_rows=True,
        intercept_last=True,
        metrics=("n", "events", "n_groups"),
        words={"Term": "Variable", "Response": "Outcome", "p": spans(Italic("P"), " value")},
    ),
}
