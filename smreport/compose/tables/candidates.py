"""A set of candidate models as ecology journals print it, and the coefficients averaged over it."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from smreport.comparison.ranking import Standing
from smreport.compose.tables.standings import CellsByModel, weight_cell
from smreport.compose.wording.presentation import Presentation
from smreport.document.parts import BLANK, DASH, Cell, Row, TablePart
from smreport.document.text import join
from smreport.estimates.averaging import Averaged
from smreport.formula.terms import Column
from smreport.metrics import METRICS
from smreport.metrics.likelihood import counted_in
from smreport.model.fit import Fit

SHOWN = ("r2", "spearman_rho", "bic_prime")


def term_name(term: Column, presentation: Presentation) -> str:
    """Of its formula term, with no level."""
    return join(" × ", map(presentation.labels.variable, term.factors))


def terms_cell(fit: Fit, presentation: Presentation) -> Cell:
    if not fit.design:
        return DASH
    columns = sorted(fit.design.terms().columns, key=lambda term: term.position)
    names = {term.term_name: term_name(term, presentation) for term in columns if term.factors}
    return Cell(join(" + ", names.values()) or "Intercept only")


def candidate_columns(
    fits: Mapping[str, Fit], key: str, standings: Mapping[str, Standing], presentation: Presentation
) -> Iterator[CellsByModel]:
    """`standings` start from the best of each set."""
    numbers, label, cumulative, total = presentation.numbers, METRICS[key].label, {}, 0.0
    placed = {name: own for name, own in standings.items() if name in fits}
    for name, own in standings.items():
        total = cumulative[name] = own.weight + total * (total < 1 - 1e-9 or own.delta > 0)

    def column(values: Mapping[str, float], form: str) -> dict[str, Cell]:
        return dict(zip(values, numbers.cells(list(values.values()), form), strict=True))

    yield "K", column({name: counted_in(key, fit) for name, fit in fits.items()}, "count")
    likelihoods = {
        name: f.likelihood.model_value if f.likelihood else math.nan for name, f in fits.items()
    }
    yield "Log-likelihood", column(likelihoods, "criterion")
    yield label, column({name: own.value for name, own in placed.items()}, "criterion")
    yield f"Δ{label}", column({n: round(own.delta, 4) for n, own in placed.items()}, "criterion")
    if graded := [name for name, own in placed.items() if own.weight >= 0]:
        yield "Weight", {name: weight_cell(placed[name].weight, presentation) for name in graded}
        yield (
            "Cumulative",
            {n: numbers.cell(cumulative[n], numbers.text(cumulative[n], 3)) for n in graded},
        )


def averages_table(
    found: Averaged,
    terms: Sequence[Column],
    inclusion: Mapping[str, float],
    presentation: Presentation,
) -> TablePart:
    numbers, labels, rows = presentation.numbers, presentation.labels, []
    by_name, places = {term.name: term for term in terms}, range(len(found.names))
    position = [by_name[name].position if name in by_name else 0 for name in found.names]
    for place in sorted(places, key=position.__getitem__):
        term = by_name.get(name := found.names[place], Column.plain(name))
        stub = labels.term(labels.with_levels(term)) or presentation.style.word("Intercept")
        share = inclusion.get(term.term_name)
        cells = [
            Cell(stub),
            BLANK if share is None else numbers.cell(share, f"{numbers.text(round(share, 3), 3)}"),
        ]
        for estimate, error in np.reshape([column[place] for column in found[1:]], (2, 2)).tolist():
            decimals = numbers.for_estimate(estimate, error)
            cells += [numbers.cell(v, numbers.text(v, decimals)) for v in (estimate, error)]
        rows.append(Row(cells))
    spanner = Row([BLANK, BLANK, Cell("Over all models", span=2), Cell("Where included", span=2)])
    notes = [
        "Inclusion is the summed weight of the models that have the term. Over all models, a "
        "coefficient is zero where it is absent. Standard errors include the spread between models."
    ]
    if any(len(term.factors) > 1 for term in terms):
        notes.append("A main effect means something else in the models that have its interaction.")
    header = presentation.words("Term", "Inclusion", "Estimate", "SE", "Estimate", "SE")
    return TablePart([header], [rows], "Model-averaged coefficients", notes, [spanner])
