"""A set of candidate models as ecology journals print it, and the coefficients averaged over it."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from smreport.comparison.ranking import Standing
from smreport.compose.tables.standings import CellsByModel, delta_line, weight_cell
from smreport.compose.wording.presentation import Presentation
from smreport.document.parts import BLANK, DASH, Cell, Row, TablePart
from smreport.document.text import join
from smreport.estimates.averaging import Averaged
from smreport.findings.candidates import cumulative_weights
from smreport.formula.terms import Column
from smreport.metrics import METRICS
from smreport.metrics.likelihood import counted_in
from smreport.model.capabilities import Variances
from smreport.model.fit import Fit

_WEIGHT_DECIMALS = 3


def metrics_beside(fits: Iterable[Fit]) -> tuple[str, ...]:
    """Return the keys of the metrics that a list of models shows beside its criterion.

    A mixed model's R² and ρ credit its terms with what the random effects explain.
    """
    if any(fit.find(Variances) for fit in fits):
        return ("r2_marginal", "bic_prime")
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
            cumulative[name] = numbers.cell(total, numbers.text(total, _WEIGHT_DECIMALS))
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


def _inclusion_cell(share: float | None, presentation: Presentation) -> Cell:
    if share is None:
        return BLANK
    # Rounding first keeps a tiny share from being given more decimals.
    text = presentation.numbers.text(round(share, _WEIGHT_DECIMALS), _WEIGHT_DECIMALS)
    return presentation.numbers.cell(share, text)


def _estimate_cells(estimate: float, std_error: float, presentation: Presentation) -> list[Cell]:
    """Return cells for an estimate and its standard error, with the same decimals."""
    numbers = presentation.numbers
    decimals = numbers.for_estimate(estimate, std_error)
    return [numbers.cell(value, numbers.text(value, decimals)) for value in (estimate, std_error)]


def averages_table(
    averaged: Averaged,
    columns: Sequence[Column],
    inclusion: Mapping[str, float],
    presentation: Presentation,
) -> TablePart:
    """Return the table of model-averaged coefficients.

    `columns` are the full model's, and `inclusion` is by formula term.
    """
    labels = presentation.labels
    by_name = {column.name: column for column in columns}
    averaged_columns = [by_name.get(name, Column.plain(name)) for name in averaged.names]
    rows = []
    for place, column in sorted(enumerate(averaged_columns), key=lambda pair: pair[1].position):
        name = labels.term(labels.with_levels(column)) or presentation.style.word("Intercept")
        share = _inclusion_cell(inclusion.get(column.term_name), presentation)
        over_all = _estimate_cells(
            float(averaged.overall.values[place]),
            float(averaged.overall.std_errors[place]),
            presentation,
        )
        where_included = _estimate_cells(
            float(averaged.conditional.values[place]),
            float(averaged.conditional.std_errors[place]),
            presentation,
        )
        rows.append(Row([Cell(name), share, *over_all, *where_included]))

    notes = [
        "Inclusion is the summed weight of the models that have the term. Over all models, a "
        "coefficient is zero where it is absent. Standard errors include the spread between models."
    ]
    if any(len(column.factors) > 1 for column in columns):
        notes.append("A main effect means something else in the models that have its interaction.")
    spanner = Row([BLANK, BLANK, Cell("Over all models", span=2), Cell("Where included", span=2)])
    header = presentation.words("Term", "Inclusion", "Estimate", "SE", "Estimate", "SE")
    return TablePart([header], [rows], "Model-averaged coefficients", notes, [spanner])
