"""smreport.diagnose."""

from typing import Any, Unpack

import pandas as pd

from smreport.adapters import read
from smreport.api.options.declarations import SeedOption
from smreport.api.options.verb import verb
from smreport.api.output import Output
from smreport.compose.prose.checks import found, remedy
from smreport.compose.tables.checks import checks_table, subject_of
from smreport.diagnostics.catalogue import run_checks
from smreport.diagnostics.check import Check, CheckResult, Diagnosed, Verdict
from smreport.diagnostics.collinearity import Inflation, inflation
from smreport.document.parts import Section
from smreport.plots import diagnostic


class Diagnosis(Output):
    """The checks of one model's assumptions, each row's influence, and the plots."""

    def __init__(self, diagnosed: Diagnosed, seed: int) -> None:
        self._fit, self._residuals = self._diagnosed = diagnosed
        self._seed, self._findings = seed, run_checks(diagnosed)

    def _words(self, check: Check, finding: CheckResult) -> str:
        about = check.key, finding, self._fit, self._presentation
        return f"{found(*about)} {remedy(*about)}".strip()

    def to_frame(self) -> pd.DataFrame:
        """A row for each check. `verdict` is ok, minor, handled, problem or not run."""
        records = [
            (own.statistic, own.p_value, own.effect, own.verdict.value, self._words(check, own))
            for check, own in self._findings
        ]
        index = pd.Index([check.key for check, _ in self._findings], name="check")
        return pd.DataFrame(
            records, index, ["statistic", "p_value", "effect", "verdict", "finding"]
        )

    @property
    def notes(self) -> list[str]:
        """Those of the table, the remedies, and why any check was not run."""
        skipped = [
            f"{check.label} was not checked. {self._words(check, finding)}"
            for check, finding in self._findings
            if finding.verdict is Verdict.NOT_RUN
        ]
        return super().notes + skipped

    @property
    @verb
    def observations(self) -> pd.DataFrame:
        """A row for each observation, under the user's own index."""
        columns, p = self._residuals.influence(), self._fit.predictions
        if p and p.outcome != "categorical":
            columns |= {"fitted": p.predicted, "residual": p.errors}
        if "studentized_residual" not in columns:
            columns["normal_score"] = self._residuals.normal_scores(self._seed)
        return pd.DataFrame(columns, self._fit.used.index, copy=True)

    @property
    @verb
    def collinearity(self) -> pd.DataFrame:
        """A row for each variable, whose `vif` takes in its levels, powers and interactions."""
        rows = [(own.factor.code, *own[1:]) for own in inflation(self._fit, self._residuals)]
        return pd.DataFrame(rows, columns=["term", *Inflation._fields[1:]]).set_index("term")

    @verb
    def plot(self, kind: str | None = None) -> Any:
        """A matplotlib Figure of the plots that suit the model, or of the one named."""
        subject = subject_of(self._diagnosed, self._findings, self._presentation, self._seed)
        return diagnostic.draw_all(subject) if kind is None else diagnostic.draw_one(subject, kind)

    def _compose(self) -> list[Section]:
        table = checks_table({"": self._fit}, {"": self._findings}, self._presentation)
        return [Section("", [table])]


@verb
def diagnose(result: Any, **options: Unpack[SeedOption]) -> Diagnosis:
    """Check the assumptions that suit the model.

    Parameters
    ----------
    result
        What a model's `fit()` returned.

    Returns
    -------
    Diagnosis

    Examples
    --------
    >>> diagnose(full).observations["cooks_distance"].idxmax()
    'District of Columbia'
    """
    return Diagnosis(Diagnosed.of(read(result)), options["seed"])
