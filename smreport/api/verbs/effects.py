"""The verb `effects`, and the Effects that it returns."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Annotated, Any, TypedDict, Unpack

import pandas as pd

from smreport.adapters import read
from smreport.api.options.grid import NAMES, GridOptions, grid_fields
from smreport.api.options.inputs import data_frames, frame_of, presentation_of, unused_labels
from smreport.api.options.rules import FLAG, Rule, is_list, one_of
from smreport.api.options.verb import Option, verb
from smreport.api.output import Output
from smreport.compose.profile_plots import Drawing, effect_curve_drawing
from smreport.compose.subgroup_plot import forest_drawing
from smreport.compose.tables.effects import EffectsTable, contrast_text
from smreport.compose.wording.presentation import Presentation
from smreport.document.parts import Section
from smreport.errors import OptionError
from smreport.estimates.multiplicity import ADJUSTMENTS
from smreport.findings.contrasts import (
    ContrastEffects,
    EffectsRequest,
    Interaction,
    StepSize,
    contrast_effects,
    traced_effects,
)
from smreport.findings.effect_scales import ScaleChoice

_NUMBERS = ("estimate", "std_error", "df", "lower", "upper", "p_value")
_TEST = ("statistic", "df", "df_resid", "p_value")
_DIFFERENCE = ("estimate", "std_error", "lower", "upper")

Variables = Annotated[
    str | Iterable[str] | None,
    Option(
        None,
        NAMES,
        "The variable, or variables, whose effects you want. By default, all that are not in `by` "
        "or `at`.",
    ),
]


def _by_variable(value: Any) -> dict[str | None, Any]:
    """Return an option that is a dict by variable, or else one value under the key None."""
    if isinstance(value, Mapping):
        return {str(name): each for name, each in value.items()}
    return {} if value is None else {None: value}


def _is_step(step: Any) -> bool:
    if isinstance(step, str):
        return step == "sd"
    return isinstance(step, Real) and math.isfinite(step) and step != 0


_STEP = Rule(
    lambda value: all(map(_is_step, _by_variable(value).values())),
    'a number other than zero, "sd", or a dict of those by variable',
)
_REFERENCE = Rule(
    lambda value: not any(map(is_list, _by_variable(value).values())),
    "one level or number, or a dict of those by variable",
)


class ContrastOptions(TypedDict, total=False):
    """These say which values are compared, and how."""

    scale: Annotated[
        ScaleChoice | None,
        Option(
            None,
            one_of(("difference", "ratio", "link")),
            'The "difference" or "ratio" of average predictions, or "link" for a difference in the '
            'linear predictor. The default is "link" where that gives odds, rate or hazard ratios, '
            'and otherwise "difference".',
        ),
    ]
    pairwise: Annotated[
        bool,
        Option(False, FLAG, "Compare every pair of levels, and not just each with the reference."),
    ]
    reference: Annotated[
        Any,
        Option(
            None,
            _REFERENCE,
            "The level to compare the others with, or a dict by variable. For a number, its values "
            "in `at`, or else round ones across its range, are compared with this one.",
        ),
    ]
    step: Annotated[
        StepSize | Mapping[str, StepSize] | None,
        Option(
            None,
            _STEP,
            'Give the effect of raising a numeric variable by this much, or by its "sd". A dict '
            "gives each variable its own. By default, the effect is the average slope.",
        ),
    ]
    p_adjust: Annotated[
        str | None,
        Option(
            None,
            one_of([*ADJUSTMENTS, "tukey", "none"]),
            f"Adjust all the effects' p-values as one family: {', '.join(ADJUSTMENTS)}. With "
            '`pairwise`, the default is "tukey", which widens the intervals too; "none" turns it '
            "off.",
        ),
    ]


class EffectsOptions(ContrastOptions, GridOptions, total=False):
    """All the options of `effects`."""


class Effects(Output):
    """The changes in a model's predictions that go with changes in its variables."""

    _caption = "Effects"
    _pickled = ("_frame", "_interaction", "_drawing")

    def __init__(self, results: ContrastEffects, options: EffectsOptions) -> None:
        self._results = results
        self._frame = _frame(results)
        self._interaction = pd.DataFrame(
            map(_interaction_row, results.interactions),
            columns=["variable", "by", *_TEST, *_DIFFERENCE],
        )
        self._presentation = presentation_of(options)
        self._templates = options["templates"]
        table = EffectsTable(results, self._presentation).build(frame_of(options))
        self._sections = [Section("", [table])]
        self._advice = unused_labels(self._presentation, data_frames([results.fit]))

    def to_frame(self) -> pd.DataFrame:
        """A row for each effect, unrounded. A difference is in the response's own units."""
        return self._frame.copy()

    @property
    def interaction(self) -> pd.DataFrame:
        """A row for each test that a variable's effects are the same at every value of another.

        Where there are two effects, `estimate` is the second less the first, or over it.
        """
        return self._interaction.copy()

    @cached_property
    def _drawing(self) -> Drawing:
        curve = effect_curve_drawing(traced_effects(self._results), self._presentation)
        return curve or forest_drawing(self._results, self._presentation)

    @verb
    def plot(self) -> Any:
        """A forest plot with its numbers, or a curve along a number, as a matplotlib Figure."""
        return self._drawing()


def _frame(results: ContrastEffects) -> pd.DataFrame:
    unlabelled = Presentation()
    held = [axis.variable.name for axis in results.held]
    rows = []
    for contrast, cell, _, result, _ in results.effects:
        name = contrast_text(contrast, results.scale, unlabelled).replace("−", "-")
        numbers = [getattr(result, column) for column in _NUMBERS]
        rows.append([contrast.variable.name, name, *cell.values(), *numbers])
    frame = pd.DataFrame(rows, columns=["variable", "contrast", *held, *_NUMBERS])
    if results.effects[0].outcome is not None:
        outcomes = [effect.outcome for effect in results.effects]
        frame.insert(2 + len(held), "outcome", outcomes, allow_duplicates=True)
    return frame


def _interaction_row(interaction: Interaction) -> list[Any]:
    return [
        interaction.variable.name,
        interaction.moderator.variable.name,
        *(getattr(interaction.test, name, math.nan) for name in _TEST),
        *(getattr(interaction.difference, name, math.nan) for name in _DIFFERENCE),
    ]


def _adjustment(options: EffectsOptions) -> str | None:
    method = options["p_adjust"]
    if method == "tukey" and not options["pairwise"]:
        raise OptionError('p_adjust="tukey" is for all pairs. Add pairwise=True, or use "holm".')
    if method is None and options["pairwise"]:
        return "tukey"
    return None if method == "none" else method


@verb
def effects(result: Any, variables: Variables = None, **options: Unpack[EffectsOptions]) -> Effects:
    """Each variable's effect: a contrast between its levels, or a slope, within any subgroups.

    Parameters
    ----------
    result
        What a model's `fit()` returned.

    Returns
    -------
    Effects

    Examples
    --------
    >>> effects(full, "poverty", step=10).to_frame()["estimate"].round(2).tolist()
    [1.69]
    """
    request = EffectsRequest(
        **grid_fields(variables, options),
        scale=options["scale"],
        pairwise=options["pairwise"],
        p_adjust=_adjustment(options),
        steps=_by_variable(options["step"]),
        references=_by_variable(options["reference"]),
    )
    fit = replace(read(result), inference=options["inference"])
    return Effects(contrast_effects(fit, request), options)
