"""The verb `hypotheses`, and the Hypotheses that it returns."""

import reprlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Unpack

import pandas as pd

from smreport.adapters import read
from smreport.api.options.declarations import InferenceOption, PresentationOptions
from smreport.api.options.inputs import data_frames, frame_of, presentation_of, unused_labels
from smreport.api.options.rules import FLAG, LEVEL, is_list, one_of
from smreport.api.options.verb import Option, verb
from smreport.api.output import Output
from smreport.compose.tables.hypotheses import HypothesesTable, function_name
from smreport.document.parts import Section
from smreport.document.text import as_text
from smreport.errors import OptionError
from smreport.estimates.multiplicity import ADJUSTMENTS
from smreport.findings.hypotheses import Hypothesis, HypothesisTests, hypothesis_tests

_NUMBERS = ("estimate", "std_error", "lower", "upper", "statistic", "df", "p_value", "df_resid")


class HypothesesOptions(PresentationOptions, InferenceOption, total=False):
    level: Annotated[float, Option(0.95, LEVEL, "The level of the intervals.")]
    p_adjust: Annotated[
        str | None,
        Option(
            None,
            one_of(ADJUSTMENTS),
            f"Adjust the p-values of a dict of hypotheses: {', '.join(ADJUSTMENTS)}.",
        ),
    ]
    exponentiate: Annotated[
        bool, Option(False, FLAG, "Show each estimate as a ratio, where the link gives ratios.")
    ]


class Hypotheses(Output):
    """Wald tests of hypotheses about one model's coefficients."""

    _caption = "Tests of hypotheses"
    _pickled = ("_frame",)

    def __init__(self, results: HypothesisTests, options: HypothesesOptions) -> None:
        self._presentation = presentation_of(options)
        self._templates = options["templates"]
        table = HypothesesTable(results, self._presentation).build(frame_of(options))
        self._sections = [Section("", [table])]
        self._advice = unused_labels(self._presentation, data_frames([results.fit]))
        self._frame = pd.DataFrame(
            {
                "hypothesis": _as_typed(test.hypothesis),
                **{name: float(getattr(test, name)) for name in _NUMBERS},
                "corrected": test.method.is_correction,
            }
            for test in results.tests
        )

    def to_frame(self) -> pd.DataFrame:
        """A row for each hypothesis, unrounded. `df_resid` is the second df of an F test."""
        return self._frame.copy()


def _as_typed(hypothesis: Hypothesis) -> str:
    texts = [part if isinstance(part, str) else function_name(part) for part in hypothesis.parts]
    return str(hypothesis.name or ", ".join(texts))


def _hypothesis(name: str | None, given: Any) -> Hypothesis:
    parts = list(given) if is_list(given) else [given]
    if not parts or not all(isinstance(part, str) or callable(part) for part in parts):
        raise OptionError(
            f'A hypothesis is {reprlib.repr(given)}. Pass an equation such as "a = b", a function '
            "of the coefficients, or a list of those to test together."
        )
    return Hypothesis(name, parts)


def _hypotheses(given: Any) -> list[Hypothesis]:
    if isinstance(given, Mapping) and given:
        return [_hypothesis(as_text(name), each) for name, each in given.items()]
    return [_hypothesis(None, given)]


@verb
def hypotheses(result: Any, hypothesis: Any, **options: Unpack[HypothesesOptions]) -> Hypotheses:
    """Estimate and test combinations of a model's coefficients.

    Parameters
    ----------
    result
        What a model's `fit()` returned, or what `pool` did.
    hypothesis
        A linear equation in the coefficients' names, such as "wt + 100 * hp = 0"; or a function
        of a dict of the coefficients, which is tested against zero by the delta method. A list of
        those is one joint test. A dict gives each of several hypotheses a name and a row.

    Returns
    -------
    Hypotheses

    Examples
    --------
    >>> hypotheses(full, "poverty = single").to_frame()["estimate"].round(3).tolist()
    [-0.445]
    """
    requested = _hypotheses(hypothesis)
    if options["p_adjust"] and not isinstance(hypothesis, Mapping):
        raise OptionError(
            "p_adjust has no effect on one test, and a list is one joint test. For a row each, "
            "name the hypotheses in a dict."
        )
    fit = replace(read(result), inference=options["inference"])
    results = hypothesis_tests(
        fit, requested, options["level"], options["p_adjust"], exponentiate=options["exponentiate"]
    )
    return Hypotheses(results, options)
