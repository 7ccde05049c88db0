"""Style presets. A preset is data: copy one with dataclasses.replace to make your own."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from smreport.document.numbers import Numbers
from smreport.document.text import Italic, spans


@dataclass(frozen=True)
class Style:
    """A field's conventions for tables: what they show, and how it is printed."""

    digits: int = 3
    statistic: tuple[str, ...] = ("std_error",)
    layout: Literal["beneath", "beside"] = "beneath"
    interval: str = "[{}, {}]"
    exponentiate: bool = False
    stars: tuple[float, ...] = (0.05, 0.01, 0.001)  # when they are asked for
    no_leading_zero: tuple[str, ...] = ()  # "p", "unitless"
    short_p: bool = False  # two decimals from 0.01 up
    reference_rows: bool = False
    intercept_last: bool = False
    hides_intercept: Literal["never", "as a ratio", "under fixed effects"] = "never"
    counts_events: bool = False  # by level, beside crude estimates
    summary_in_cells: bool = False  # "mean (SD)" in describe, even with no groups
    metrics: tuple[str, ...] | None = None
    usual_metrics: tuple[str, ...] | None = None  # of those that suit the models, only these
    italic_captions: bool = False
    both_df: bool = False  # beside each F of an ANOVA, even if the residual row has the second
    words: Mapping[str, str] = field(default_factory=dict)  # for headings and metric labels

    def word(self, usual: str) -> str:
        """Return this style's word for one of the usual headings or labels."""
        return self.words.get(usual, usual)

    def numbers(self, digits: int | None, decimal: str) -> Numbers:
        """Return the rules for printing numbers, with the user's `digits` if they gave any."""
        return Numbers(
            digits=self.digits if digits is None else digits,
            flexible=digits is None and self.digits >= 3,
            decimal=decimal,
            bare=self.no_leading_zero,
            short_p=self.short_p,
            is_fixed=digits is not None,
        )


_OTHER_R2 = ("r2_mcfadden", "r2_marginal", "r2_conditional", "r1")
_MODEL_SPECIFIC = ("imputations", "first_stage_f", "concordance")
STYLES = {
    "default": Style(),
    "apa": Style(
        digits=2,
        statistic=("std_error", "beta", "interval", "p_value"),
        usual_metrics=("n", "n_groups", "r2", "adj_r2", *_OTHER_R2, "icc", *_MODEL_SPECIFIC),
        layout="beside",
        no_leading_zero=("p", "unitless"),
        italic_captions=True,
        both_df=True,
        words={
            **{symbol: Italic(symbol) for symbol in ("SE", "p", "t", "z", "N", "n", "F", "SD")},
            "Mean": Italic("M"),
            "Sum of squares": Italic("SS"),
            "Median": Italic("Mdn"),
            "ΔF": spans("Δ", Italic("F")),
            "Estimate": Italic("B"),
            "Term": "Predictor",
            "Notes.": Italic("Note."),
            **{
                f"{kind}R²": spans(kind, Italic("R"), "²")
                for kind in ("", "Δ", "Adjusted ", "McFadden's ", "Marginal ", "Conditional ")
            },
        },
    ),
    "economics": Style(
        stars=(0.1, 0.05, 0.01),
        intercept_last=True,
        hides_intercept="under fixed effects",
        usual_metrics=("n", "n_groups", "r2", "r2_within", *_OTHER_R2, *_MODEL_SPECIFIC),
        words={
            "Mean of response": "Mean of dependent variable",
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
        hides_intercept="as a ratio",
        counts_events=True,
        summary_in_cells=True,
        metrics=("n", "events", "n_groups", "imputations"),
        words={
            "n (%)": "No. (%)",
            "Term": "Variable",
            "Response": "Outcome",
            "p": spans(Italic("P"), " value"),
        },
    ),
}
