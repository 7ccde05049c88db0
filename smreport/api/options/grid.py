"""The options that `effects` and `means` share, which say what each variable is set to."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, TypedDict

from smreport.api.options.declarations import InferenceOption, PresentationOptions
from smreport.api.options.rules import FLAG, LEVEL, Rule, all_items, each, is_text
from smreport.api.options.verb import Option


def _is_values_by_name(value: Any) -> bool:
    if not isinstance(value, Mapping):
        return False
    by_name = [each(values) for values in value.values() if not isinstance(values, Mapping)]
    return len(by_name) == len(value) and all(by_name)


NAMES = Rule(
    lambda value: not isinstance(value, Mapping) and all_items(is_text)(value),
    "a variable's name, or a list of names; values go in at=",
)
_AT = Rule(_is_values_by_name, 'a dict from variables to their values, such as {"age": [30, 60]}')


class SettingOptions(TypedDict, total=False):
    """These say what each variable is set to."""

    by: Annotated[
        str | Iterable[str] | None,
        Option(
            None,
            NAMES,
            "Give the results at each level of these variables, or for a number at its mean and "
            "one SD either side.",
        ),
    ]
    at: Annotated[
        Mapping[str, Any] | None,
        Option(None, _AT, "A dict from variables to the value, or values, to set each one to."),
    ]
    balanced: Annotated[
        bool,
        Option(
            False,
            FLAG,
            "Weight the other factors' levels equally and hold numbers at their means, as emmeans "
            "does. By default, predictions are averaged over the fitted rows.",
        ),
    ]


class GridOptions(SettingOptions, InferenceOption, PresentationOptions, total=False):
    level: Annotated[float, Option(0.95, LEVEL, "The level of the intervals.")]


def names_in(value: Any) -> list[str]:
    """Return the variables' names in an option that takes one, several or none."""
    return [] if value is None else [str(name) for name in each(value)]


def grid_fields(variables: Any, options: GridOptions) -> dict[str, Any]:
    """Return the fields of a `GridRequest`."""
    at = options["at"] or {}
    return {
        "variables": names_in(variables),
        "by": names_in(options["by"]),
        "at": {str(name): each(values) for name, values in at.items()},
        "balanced": options["balanced"],
        "level": options["level"],
    }
