"""What a search found: its best models, their averaged coefficients, and a map of their terms."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import compress

from smreport.comparison.ranking import Standing
from smreport.compose.tables.averages import AveragesTable
from smreport.compose.tables.candidates import (
    candidate_columns,
    dispersion_note,
    metrics_beside,
    terms_cell,
)
from smreport.compose.tables.standings import CellsByModel
from smreport.compose.wording.notes import statement
from smreport.compose.wording.presentation import Presentation, has_value
from smreport.document.parts import Figure, Paragraph, Part, Row, TablePart
from smreport.errors import counted, listed
from smreport.estimates.dispersion import ignored_dispersion
from smreport.findings.model_average import averaged_rows
from smreport.metrics import METRICS
from smreport.metrics.likelihood import QUASI, criterion_dispersion
from smreport.model.notes import Note
from smreport.plots import summaries
from smreport.selection.search import Search

MOST_SHOWN = 10  # models in the table
MOST_MAPPED = 40  # models in the figure


def _term_labels(search: Search, presentation: Presentation) -> list[str]:
    """Return a label for each term that was searched, in the order of a subset's entries."""
    factors = {column.term_name: column.factors for column in search.space.columns}
    return [presentation.labels.interaction(factors[name]) for name in search.space.names]


def _scope(search: Search, presentation: Presentation) -> str:
    """Say which subsets were searched."""
    space = search.space
    limits = []
    if space.max_terms < len(space.names):
        limits.append(f"at most {space.max_terms} terms")
    forced = list(compress(_term_labels(search, presentation), space.forced))
    if forced:
        limits.append(f"{listed(forced, len(forced))} always in")
    sentence = f"The search covered every subset of {counted(len(space.names), 'term')}"
    if limits:
        sentence += f", with {listed(limits)}"
    return f"{sentence}."


def _kept(search: Search, presentation: Presentation) -> str:
    """Say how many models were kept, and how many of them are shown."""
    count = len(search.values)
    sentence = f"It kept {counted(count, 'model')}"
    if math.isfinite(search.within):
        label = METRICS[search.key].label
        sentence += presentation.numbers.format(
            " within {:g} of the lowest {}", search.within, label
        )
    if count > MOST_SHOWN:
        sentence += f", of which the best {MOST_SHOWN} are shown"
    return f"{sentence}."


def _notes(search: Search, presentation: Presentation) -> Iterator[str]:
    """Yield the notes under the table of the best subsets."""
    label = METRICS[search.key].label
    yield _scope(search, presentation)
    if search.space.needs.any():
        yield "An interaction or a power enters only with its lower-order terms."
    if search.space.recoding:
        yield "Each model has its own formula's coding, and the averages have the full model's."
    yield _kept(search, presentation)
    if search.doubt:
        yield f"{label} is not turned into weights, because {statement(Note(search.doubt))}."
    else:
        yield "Weights add up to 1 over the models kept."
    yield f"K is the number of parameters that {label} counts."
    if search.key in QUASI:
        yield dispersion_note(label, criterion_dispersion(search.full), "full", presentation)
        if ignored_dispersion(search.full) and not search.doubt:
            yield "The averages' standard errors allow for it."


def _best_subsets_table(search: Search, presentation: Presentation) -> TablePart:
    fits = {}
    standings = {}
    deltas = search.deltas
    for rank, subset in enumerate(search.subsets[:MOST_SHOWN]):
        fits[str(rank)] = search.fit(subset)
        standings[str(rank)] = Standing(search.values[rank], deltas[rank], search.weights[rank])

    columns = list(candidate_columns(fits, search.key, standings, presentation))
    for key in metrics_beside(fits.values()):
        metric = METRICS[key]
        values = {name: metric.compute(fit)[0] for name, fit in fits.items()}
        if has_value(values.values()):
            title = presentation.metric(metric, fits.values()).text
            columns.append(CellsByModel(title, presentation.cells_by_model(values, metric.form)))

    rows = []
    for name, fit in fits.items():
        cells = [column.cells[name] for column in columns]
        rows.append(Row([terms_cell(fit, presentation), *cells]))
    header = presentation.words("Terms", *(column.title for column in columns))
    caption = f"The best subsets by {METRICS[search.key].label}"
    return TablePart([header], [rows], caption, list(_notes(search, presentation)))


def _conclusion(search: Search, presentation: Presentation) -> str:
    """Say which model is best and how firmly, and warn against quoting its p-values."""
    best_terms = list(compress(_term_labels(search, presentation), search.subsets[0]))
    terms = listed(best_terms, len(best_terms)) or "no terms"
    text = f"The lowest {METRICS[search.key].label} is that of the model with {terms}"
    if search.doubt:
        text += f", but that is not graded as evidence, because {statement(Note(search.doubt))}."
    elif len(search.values) == 1:
        text += ", and no other is within the window."
    elif search.weights[0] > 0.99:
        text += ", which has over 99% of the weight."
    else:
        percent = 100 * search.weights[0]
        text += presentation.numbers.format(", which has {:.2g}% of the weight.", percent)
    if best_terms:
        text += (
            " Its own standard errors and p-values ignore the search, so they overstate the "
            "evidence for its terms."
        )
    return text


def _averages_table(
    search: Search, level: float, exponentiate: bool, presentation: Presentation
) -> TablePart:
    by_term = dict(zip(search.space.names, search.inclusion.tolist(), strict=True))
    inclusion = {
        column: by_term[column.term_name]
        for column in search.space.columns
        if column.term_name in by_term
    }
    averages = averaged_rows(search.averaged, level, exponentiate=exponentiate)
    return AveragesTable(averages, inclusion, level, presentation).build()


def selection_parts(
    search: Search, presentation: Presentation, *, exponentiate: bool, level: float = 0.95
) -> list[Part]:
    """Return the best subsets, their averages if they have weights, and the conclusion."""
    parts: list[Part] = [_best_subsets_table(search, presentation)]
    if not search.doubt:
        parts.append(_averages_table(search, level, exponentiate, presentation))
    parts.append(Paragraph(_conclusion(search, presentation)))
    return parts


def selection_figure(search: Search, presentation: Presentation) -> Figure:
    """Return the map of which terms are in each of the best models."""
    count = min(len(search.values), MOST_MAPPED)
    caption = f"The terms of the best {counted(count, 'model')}, from the left."
    weights = None
    if not search.doubt:
        weights = (search.weights[:count], search.inclusion)
        caption += (
            " Widths are their weights, and the bars are each term's inclusion over all the "
            "models kept."
        )
    terms = _term_labels(search, presentation)
    draw = partial(summaries.term_map, terms, search.subsets[:count], weights)
    return Figure(draw, caption, "A map of which terms are in each of the best models.")
