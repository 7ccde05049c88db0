"""smreport.diagnose."""

from typing import Any, Unpack

import pandas as pd

from smreport.adapters import read
from smreport.api.options import SeedOption
from smreport.api.output import Output
from smreport.api.verb import verb
from smreport.compose.checks import checks_table, message
from smreport.diagnostics.check import Diagnosed
from smreport.diagnostics.collinearity import Inflation, inflation
from smreport.diagnostics.general import run_checks
from smreport.document.parts import Section
from smreport.plots import residuals


class Diagnosis(Output):
    """The checks of one model's assumptions, each row's influence, and the plots."""

    def __init__(self, model: Diagnosed, seed: int) -> None:
        self._model, self._seed = model, seed
        self._findings = run_checks(model)

    def to_frame(self) -> pd.DataFrame:
        """A row for each check. `verdict` is ok, minor, handled, problem or not run."""
        records = [
            (
                found.statistic,
                found.p_value,
                found.effect,
                found.verdict,
                message(found, self._presentation),
            )
            for _, found in self._findings
        ]
        index = pd.Index([check.key for check, _ in self._findings], name="check")
        return pd.DataFrame(
            records, index, ["statistic", "p_value", "effect", "verdict", "finding"]
        )

    @property
    def notes(self) -> list[str]:
        skipped = [
            f"{check.label} was not checked. {found.message}"
            for check, found in self._findings
            if found.verdict == "not run"
        ]
        return super().notes + skipped

    @property
    @verb
    def observations(self) -> pd.DataFrame:
        """A row for each observation, under the user's own index."""
        model = self._model
        columns = {
            "leverage": model.residuals.leverage,
            "cooks_distance": model.residuals.cooks_distance,
            "studentized_residual": model.residuals.studentized,
            "fitted": model.residuals.glm.sample.predicted,
            "residual": model.residuals.glm.sample.errors,
        }
        return pd.DataFrame(columns, model.fit.used.index, copy=True)

    @property
    @verb
    def collinearity(self) -> pd.DataFrame:
        """A row for each term. For a factor, `vif` is the generalised VIF."""
        return pd.DataFrame(inflation(self._model.fit), columns=Inflation._fields).set_index("term")

    @verb
    def plot(self, kind: str | None = None) -> Any:
        """A matplotlib Figure of the six plots that suit the model, or of the one named."""
        return residuals.draw(
            self._model, self._presentation.labels.response(self._model.fit), kind, self._seed
        )

    def _compose(self) -> list[Section]:
        return [Section("", [checks_table(self._model, self._findings, self._presentation)])]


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
