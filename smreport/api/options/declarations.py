"""The options that verbs share, each declared once with its default, check and description.

They come in groups, and a verb's own TypedDict inherits the groups that it takes. Their order
there is their order in the signature and in `help()`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from typing import Annotated, Any, Literal, TypedDict

from smreport.api.options import checks
from smreport.api.options.rules import (
    FLAG,
    FLAG_BY_MODEL,
    LEVEL,
    TERMS,
    TEXT,
    one_of,
    some_of,
    whole,
)
from smreport.api.options.verb import Option
from smreport.comparison.ranking import CRITERIA
from smreport.compose.regression_table.about import ABOUT
from smreport.compose.regression_table.arrangement import Pattern, Patterns
from smreport.compose.regression_table.body import STATISTICS
from smreport.document.style import Style
from smreport.estimates.multiplicity import ADJUSTMENTS
from smreport.metrics import MetricChoice, key_of
from smreport.render.markup import Folder

type ByModel = bool | Sequence[bool] | Mapping[str, bool]
type UserRow = Sequence[Any] | Mapping[str, Any] | Callable[[Any], Any]

# These two can be named parameters of a verb. `verb` cannot see into a `type` alias.
Metrics = Annotated[
    MetricChoice,
    Option(
        None,
        checks.metrics,
        "Keys of `smreport.METRICS`, functions of (observed, predicted), or a dict of label to "
        "either. By default, those that suit the models.",
    ),
]
FoldChoice = Annotated[
    Any,
    Option(
        None,
        checks.FOLDS,
        'Cross-validate with this many folds, "loo", a scikit-learn splitter or (train, test) '
        "pairs.",
    ),
]


class ScaleOption(TypedDict, total=False):
    count_scale: Annotated[
        bool, Option(False, FLAG, "Count the residual variance in k, AIC and BIC, as R does.")
    ]


class SampleOption(TypedDict, total=False):
    common_sample: Annotated[
        bool, Option(False, FLAG, "Refit the models on the rows that all of them used.")
    ]


class InferenceOption(TypedDict, total=False):
    inference: Annotated[
        Literal["auto", "fit", "corrected"],
        Option(
            "auto",
            one_of(("auto", "fit", "corrected")),
            'Whose p-values and intervals to give. "auto" corrects those that would reject too '
            'often, as with few clusters; "fit" keeps those of `summary()`; "corrected" always '
            "corrects.",
        ),
    ]


class SeedOption(TypedDict, total=False):
    seed: Annotated[int, Option(0, whole(0), "Fixes every random draw.")]


class GroupOptions(SeedOption, total=False):
    groups: Annotated[
        Any,
        Option(
            None,
            None,
            "A column name or an array. Each group is held out or resampled whole. By default, the "
            "fit's own clusters or groups.",
        ),
    ]


class IntervalOptions(GroupOptions, total=False):
    """These add intervals to the fit metrics."""

    ci: Annotated[
        float | None,
        Option(
            None,
            LEVEL,
            "Add intervals at this level. On the fitted rows, they are for cross-validated values.",
        ),
    ]
    resamples: Annotated[
        int,
        Option(
            2000, whole(100, 1_000_000), "How many to draw for `ci`, on independent held-out rows."
        ),
    ]


class ExecutorOption(TypedDict, total=False):
    executor: Annotated[
        Executor | None,
        Option(None, checks.EXECUTOR, "Runs the refits, as a process pool does."),
    ]


class RefitOptions(GroupOptions, ExecutorOption, total=False):
    """These say how folds are drawn and refitted."""

    repeats: Annotated[int, Option(1, whole(1, 1000), "How many times to shuffle the folds.")]


class HeldOutOptions(TypedDict, total=False):
    """These give rows that the model was not fitted to, and the values that go with them."""

    data: Annotated[
        Any, Option(None, None, "Held-out rows to score: a frame, or (y, X) for a model of arrays.")
    ]
    offset: Annotated[Any, Option(None, None, "The offset of `data`: a column name or an array.")]
    exposure: Annotated[Any, Option(None, None, "The exposure of `data`, given likewise.")]
    weights: Annotated[Any, Option(None, None, "Precision weights or trials for `data`.")]
    freq_weights: Annotated[Any, Option(None, None, "Frequency weights for `data`.")]


class RankingOptions(
    InferenceOption, ScaleOption, SampleOption, RefitOptions, HeldOutOptions, total=False
):
    """These say how models are ranked against each other, in and out of sample."""

    criterion: Annotated[
        str | None,
        Option(
            None,
            one_of(CRITERIA),
            'What ranks the models: "aic", "aicc", "bic", "bic_prime" (which ranks on BIC), '
            '"qaic", "qaicc" or "qic". By default AIC; or QAIC if the data are overdispersed, QIC '
            "for GEE, and AICc with under three observations for each parameter.",
            convert=key_of,
        ),
    ]
    folds: FoldChoice
    top: Annotated[int | None, Option(None, whole(1), "List only this many of the best models.")]


class TemplateOption(TypedDict, total=False):
    templates: Annotated[
        Folder,
        Option(None, checks.templates, "A folder of Jinja files that override the built-in ones."),
    ]


class NumberingOption(TypedDict, total=False):
    prefix: Annotated[
        str, Option("", checks.PREFIX, 'Goes before each number: "A" gives Table A1.')
    ]


class WordingOptions(TemplateOption, total=False):
    """These say how variables are named and numbers are written."""

    labels: Annotated[
        Mapping[Any, str] | None,
        Option(None, checks.LABELS, "A label for each variable, or for a whole term."),
    ]
    levels: Annotated[
        Mapping[Any, Mapping[Any, str]] | None,
        Option(
            None,
            checks.LEVELS,
            "For each factor or 0/1 variable, a dict from its levels to labels.",
        ),
    ]
    style: Annotated[
        str | Style,
        Option("default", checks.style, 'A preset: "default", "apa", "economics" or "medical".'),
    ]
    digits: Annotated[int | None, Option(None, whole(0, 15), "The number of decimals.")]
    decimal: Annotated[str, Option(".", one_of((".", ",")), 'The decimal mark, "." or ",".')]


class PresentationOptions(WordingOptions, total=False):
    """These add to the wording what goes around a table."""

    caption: Annotated[str | None, Option(None, TEXT, "The table's caption.")]
    notes: Annotated[
        str | Iterable[str] | None, Option(None, checks.NOTES, "Your own notes beneath it.")
    ]
    label: Annotated[
        str | None, Option(None, checks.CROSS_REFERENCE, "A key for cross-references to it.")
    ]
    auto_notes: Annotated[
        bool,
        Option(True, FLAG, "False drops the explanatory notes, but not those on a failed fit."),
    ]
    landscape: Annotated[bool, Option(False, FLAG, "Turn the table's page in LaTeX, PDF and Word.")]


class TableOptions(PresentationOptions, InferenceOption, ScaleOption, SampleOption, total=False):
    """These say what a regression table shows. `table.py` checks them against its models."""

    metrics: Metrics
    keep: Annotated[
        Patterns,
        Option(None, TERMS, "Show only these variables, terms, columns or compiled patterns."),
    ]
    drop: Annotated[Patterns, Option(None, TERMS, "Hide these.")]
    order: Annotated[Patterns, Option(None, TERMS, "Show these first, in this order.")]
    fixed_effects: Annotated[
        Patterns | Mapping[str, Pattern],
        Option(None, TERMS, "Replace these dummies with a Yes or No row. A dict labels the rows."),
    ]
    statistic: Annotated[
        str | Iterable[str] | None,
        Option(
            None,
            some_of(STATISTICS, "statistic"),
            'What goes with each estimate: "se", "t" or "z", "p", "ci", "beta", "fmi" (the '
            "fraction of missing information), or a list of them.",
        ),
    ]
    layout: Annotated[
        Literal["beneath", "beside", "stacked"] | None,
        Option(
            None,
            one_of(("beneath", "beside", "stacked")),
            'Where those go: "beneath" or "beside". "stacked" puts them beside, and the models one '
            "under another as steps.",
        ),
    ]
    level: Annotated[float, Option(0.95, LEVEL, "The level of the coefficients' intervals.")]
    stars: Annotated[
        bool | Iterable[float],
        Option(False, checks.STARS, "True for the style's stars, or their levels."),
    ]
    exponentiate: Annotated[
        ByModel | None,
        Option(
            None, FLAG_BY_MODEL, "Show odds, risk, rate or hazard ratios where the link gives them."
        ),
    ]
    standardize: Annotated[
        ByModel, Option(False, FLAG_BY_MODEL, "Show the coefficients of z-scored variables.")
    ]
    marginal_effects: Annotated[
        ByModel,
        Option(
            False,
            FLAG_BY_MODEL,
            "Show each variable's average marginal effect. This option and the two before it also "
            "take a list or a dict with a value for each model.",
        ),
    ]
    crude: Annotated[
        bool, Option(False, FLAG, "Add a column that has each variable alone, on the same rows.")
    ]
    joint: Annotated[
        bool, Option(False, FLAG, "Add the Wald p-value of each term that has several columns.")
    ]
    p_adjust: Annotated[
        str | None,
        Option(
            None,
            one_of(ADJUSTMENTS),
            f"Adjust the p-values and stars of each model's slopes: {', '.join(ADJUSTMENTS)}.",
        ),
    ]
    about: Annotated[
        str | Iterable[str] | None,
        Option(
            None,
            some_of(ABOUT, "row in about"),
            f"Which of these get rows: {', '.join(ABOUT)}. By default the response does, and "
            "whatever differs between the models.",
        ),
    ]
    column_groups: Annotated[
        Mapping[str, Iterable[str]] | None,
        Option(None, checks.COLUMN_GROUPS, "Titles that span some of the models."),
    ]
    rows: Annotated[
        Mapping[str, UserRow] | None,
        Option(
            None,
            checks.USER_ROWS,
            "Your own rows: for each title a list, a dict by model, or a function of the result.",
        ),
    ]


class ReadingOptions(TypedDict, total=False):
    """These say what a report's summary is about, and the standards that it judges by."""

    focus: Annotated[
        str | Iterable[str] | None,
        Option(
            None,
            checks.FOCUS,
            "The variables whose effects are stated in words. By default, an instrumented "
            "one, or else the formula's first term.",
        ),
    ]
    field: Annotated[
        str | float | None,
        Option(
            None, checks.field, "The field whose standard of a high correlation applies, or that r."
        ),
    ]
    acceptable_error: Annotated[
        float | None,
        Option(None, checks.ACCEPTABLE_ERROR, "The highest RMSE that counts as low."),
    ]
