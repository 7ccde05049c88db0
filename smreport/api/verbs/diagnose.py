"""The verb `diagnose`, and the Diagnosis that it returns."""

from typing import Any, Unpack

import pandas as pd

from smreport.adapters import read
from smreport.api.options.declarations import SeedOption
from smreport.api.options.verb import verb
from smreport.api.output import Output
from smreport.compose.diagnosis import checks_not_run, finding_with_remedy
from smreport.compose.tables.checks import checks_table, subject_of
from smreport.diagnostics.catalogue import run_checks
from smreport.diagnostics.check import Diagnosed
from smreport.diagnostics.collinearity import inflation
from smreport.document.parts import Section
from smreport.plots import diagnostic


class Diagnosis(Output):
    """The checks of one model's assumptions, each row's influence, and the plots."""

    def __init__(self, diagnosed: Diagnosed, seed: int) -> None:
        self._diagnosed = diagnosed
        self._fit = diagnosed.fit
        self._residuals = diagnosed.residuals
        self._seed = seed
        self._checks = run_checks(diagnosed)

    def to_frame(self) -> pd.DataFrame:
        """A row for each check. `verdict` is ok, minor, handled, problem or not run."""
        rows = []
        for check, result in self._checks:
            words = finding_with_remedy(check, result, self._fit, self._presentation)
            verdict = result.verdict.value
            rows.append((result.statistic, result.p_value, result.effect, verdict, words))
        index = pd.Index([check.key for check, _ in self._checks], name="check")
        return pd.DataFrame(rows, index, ["statistic", "p_value", "effect", "verdict", "finding"])

    @property
    def notes(self) -> list[str]:
        """Those of the table, the remedies, and why any check was not run."""
        return super().notes + checks_not_run(self._checks, self._fit, self._presentation)

    @property
    @verb
    def observations(self) -> pd.DataFrame:
        """A row for each observation, under the user's own index."""
        columns = self._residuals.influence()
        predictions = self._fit.predictions
        if predictions and predictions.outcome != "categorical":
            columns |= {"fitted": predictions.predicted, "residual": predictions.errors}
        if "studentized_residual" not in columns:
            columns["normal_score"] = self._residuals.normal_scores(self._seed)
        return pd.DataFrame(columns, self._fit.used.index, copy=True)

    @property
    @verb
    def collinearity(self) -> pd.DataFrame:
        """A row for each variable, whose `vif` takes in its levels, powers and interactions."""
        rows = [
            (variable.factor.code, variable.vif, variable.df, variable.vif_per_df)
            for variable in inflation(self._fit, self._residuals)
        ]
        return pd.DataFrame(rows, columns=["term", "vif", "df", "vif_per_df"]).set_index("term")

    @verb
    def plot(self, kind: str | None = None) -> Any:
        """A matplotlib Figure of the plots that suit the model, or of the one named."""
        subject = subject_of(self._diagnosed, self._checks, self._presentation, self._seed)
        return diagnostic.draw_all(subject) if kind is None else diagnostic.draw_one(subject, kind)

    def _compose(self) -> list[Section]:
        table = checks_table({"": self._fit}, {"": self._checks}, self._presentation)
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
