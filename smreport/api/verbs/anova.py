"""The verb `anova`, and the Anova that it returns."""

from dataclasses import replace
from typing import Annotated, Any, Literal, TypedDict, Unpack

import pandas as pd

from smreport.adapters import read
from smreport.api.options.declarations import InferenceOption, PresentationOptions
from smreport.api.options.inputs import data_frames, frame_of, presentation_of, unused_labels
from smreport.api.options.rules import Rule, is_whole
from smreport.api.options.verb import Option, verb
from smreport.api.output import Output
from smreport.compose.tables.anova import AnovaTable
from smreport.document.parts import Section
from smreport.findings.anova import TermTests, term_tests_of


class KindOption(TypedDict, total=False):
    kind: Annotated[
        Literal[2, 3],
        Option(
            2,
            Rule(lambda value: is_whole(value, 2, 3), "2 or 3, for tests of Type II or III"),
            "2 tests each term after all those that do not contain it. 3 tests it after all the "
            "others, as with sum-to-zero contrasts, whatever the fit's coding.",
        ),
    ]


class AnovaOptions(KindOption, PresentationOptions, InferenceOption, total=False):
    pass


class Anova(Output):
    """A Wald test of each of one model's terms."""

    _caption = "Tests of terms"
    _pickled = ("_frame",)

    def __init__(self, results: TermTests, options: AnovaOptions) -> None:
        self._presentation = presentation_of(options)
        self._templates = options["templates"]
        table = AnovaTable(results, self._presentation).build(frame_of(options))
        self._sections = [Section("", [table])]
        self._advice = unused_labels(self._presentation, data_frames([results.fit]))
        self._frame = _frame(results)

    def to_frame(self) -> pd.DataFrame:
        """A row for each term, unrounded. `statistic` is F, or χ² where `df_resid` is infinite."""
        return self._frame.copy()


def _frame(results: TermTests) -> pd.DataFrame:
    records = []
    for term in results.terms:
        record = {
            "term": f"{term.title}: {term.name}" if term.title else term.name,
            "statistic": term.test.statistic,
            "df": term.test.df,
            "df_resid": term.test.df_resid,
            "p_value": term.test.p_value,
        }
        if results.residual_sum_sq is not None:
            record |= {"sum_sq": term.sum_sq, "partial_eta2": term.partial_eta2}
        records.append(record | {"corrected": term.test.method.is_correction})
    return pd.DataFrame(records).set_index("term")


@verb
def anova(result: Any, **options: Unpack[AnovaOptions]) -> Anova:
    """Test each of a model's terms. Least squares also gets sums of squares and partial η².

    Parameters
    ----------
    result
        What a model's `fit()` returned, or what `pool` did. To test one model against another, use
        `compare`.

    Returns
    -------
    Anova

    Examples
    --------
    >>> anova(full).to_frame()["partial_eta2"].round(2).tolist()
    [0.07, 0.7]
    """
    fit = replace(read(result), inference=options["inference"])
    return Anova(term_tests_of(fit, options["kind"]), options)
