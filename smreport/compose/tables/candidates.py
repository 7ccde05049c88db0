"""A set of candidate models, as ecology journals print it."""

import math
from collections.abc import Collection, Iterator, Mapping

from smreport.comparison.ranking import Standing
from smreport.compose.tables.standings import CellsByModel, delta_line, weight_cell
from smreport.compose.wording.presentation import Presentation
from smreport.document.parts import DASH, Cell
from smreport.document.text import join
from smreport.findings.candidates import cumulative_weights
from smreport.metrics import METRICS
from smreport.metrics.likelihood import counted_in
from smreport.model.capabilities import Variances
from smreport.model.fit import Fit

WEIGHT_DECIMALS = 3


def metrics_beside(fits: Collection[Fit]) -> tuple[str, ...]:
    """Return the keys of the metrics that a list of models shows beside its criterion.

    A mixed model's R² and ρ credit its terms with what the random effects explain, and a
    rate's with what the exposure does.
    """
    if any(fit.find(Variances) for fit in fits):
        return ("r2_marginal", "bic_prime")
    if any(fit.specification.is_rate for fit in fits):
        return ("bic_prime",)
    return ("r2", "spearman_rho", "bic_prime")


def terms_cell(fit: Fit, presentation: Presentation) -> Cell:
    """Return a cell with a model's terms, in the formula's order: "a + b + a × b"."""
    if not fit.design:
        return DASH
    columns = sorted(fit.design.terms().columns, key=lambda column: column.position)
    labels = {
        column.term_name: presentation.labels.interaction(column.factors)
        for column in columns
        if column.factors
    }
    return Cell(join(" + ", labels.values()) or "Intercept only")


def candidate_columns(
    fits: Mapping[str, Fit], key: str, standings: Mapping[str, Standing], presentation: Presentation
) -> Iterator[CellsByModel]:
    """Yield the columns of a model-selection table (Burnham and Anderson, 2002) for `fits`.

    `key` is the criterion's. `standings` may have more models, and starts each set from its best.
    """
    numbers = presentation.numbers
    parameters = {name: counted_in(key, fit) for name, fit in fits.items()}
    yield CellsByModel("K", presentation.cells_by_model(parameters, "count"))
    likelihoods = {
        name: fit.likelihood.model_value if fit.likelihood else math.nan
        for name, fit in fits.items()
    }
    yield CellsByModel("Log-likelihood", presentation.cells_by_model(likelihoods, "criterion"))

    label = METRICS[key].label
    shown = {name: standing for name, standing in standings.items() if name in fits}
    values = {name: standing.value for name, standing in shown.items()}
    yield CellsByModel(label, presentation.cells_by_model(values, "criterion"))
    yield delta_line(label, shown, presentation)

    totals = cumulative_weights(standings)
    weights = {}
    cumulative = {}
    for name, standing in shown.items():
        if name in totals:
            total = totals[name]
            weights[name] = weight_cell(standing.weight, presentation)
            cumulative[name] = numbers.cell(total, numbers.text(total, WEIGHT_DECIMALS))
    if weights:
        yield CellsByModel("Weight", weights)
        yield CellsByModel("Cumulative", cumulative)


def dispersion_note(label: str, dispersion: float, model: str, presentation: Presentation) -> str:
    """Say which dispersion a criterion uses. `model` is "full" or "largest"."""
    if dispersion == 1:
        return f"{label} uses a dispersion of 1, as that of the {model} model is no greater."
    return presentation.numbers.format(
        "{} uses one dispersion, {:.3g}, that of the {} model.", label, dispersion, model
    )
