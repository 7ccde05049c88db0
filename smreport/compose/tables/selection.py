"""What a search found: its best models, their averaged coefficients, and a map of their terms."""

from collections.abc import Iterator
from functools import partial

from smreport.comparison.ranking import Standing
from smreport.compose.tables.candidates import (
    SHOWN,
    averages_table,
    candidate_columns,
    term_name,
    terms_cell,
)
from smreport.compose.wording.notes import statement
from smreport.compose.wording.presentation import Presentation, has_value
from smreport.document.parts import Figure, Paragraph, Part, Row, TablePart
from smreport.errors import counted, listed
from smreport.estimates.dispersion import ignored_dispersion
from smreport.metrics import METRICS
from smreport.metrics.likelihood import QUASI, dispersion_of
from smreport.model.notes import Note
from smreport.plots import summaries
from smreport.selection.search import Search

MOST_SHOWN, MOST_MAPPED = 10, 40


def _names(search: Search, presentation: Presentation) -> list[str]:
    terms = {term.term_name: term for term in search.space.columns}
    return [term_name(terms[name], presentation) for name in search.space.names]


def _notes(search: Search, presentation: Presentation) -> Iterator[str]:
    space, label, numbers = search.space, METRICS[search.key].label, presentation.numbers
    limits = [f"at most {space.max_terms} terms"] * (space.max_terms < len(space.names))
    if forced := [
        name for name, kept in zip(_names(search, presentation), space.forced, strict=True) if kept
    ]:
        limits.append(f"{listed(forced, len(forced))} always in")
    yield (
        "The search covered every subset of "
        f"{counted(len(space.names), 'term')}{', with ' * bool(limits)}{listed(limits)}."
    )
    if space.needs.any():
        yield "An interaction or a power enters only with its lower-order terms."
    count = len(search.values)
    window = numbers.format(" within {:g} of the lowest {}", search.within, label)
    shown = f", of which the best {MOST_SHOWN} are shown" * (count > MOST_SHOWN)
    yield f"It kept {counted(count, 'model')}{window * (search.within < float('inf'))}{shown}."
    if search.doubt:
        yield f"{label} is not turned into weights, because {statement(Note(search.doubt))}."
    else:
        yield "Weights add up to 1 over the models kept."
    yield f"K is the number of parameters that {label} counts."
    if search.key in QUASI:
        dispersion = max(dispersion_of(search.full), 1)
        yield numbers.format("The dispersion, {:.3g}, is that of the full model.", dispersion)
        if ignored_dispersion(search.full) and not search.doubt:
            yield "The averages' standard errors allow for it."


def _candidates(search: Search, presentation: Presentation) -> TablePart:
    fits = {str(n): search.fit(subset) for n, subset in enumerate(search.subsets[:MOST_SHOWN])}
    standings = dict(
        zip(
            fits,
            map(Standing, search.values, search.deltas, search.weights, strict=False),
            strict=False,
        )
    )
    columns = list(candidate_columns(fits, search.key, standings, presentation))
    for metric in map(METRICS.__getitem__, SHOWN):
        if has_value(values := [metric.compute(fit)[0] for fit in fits.values()]):
            cells = dict(zip(fits, presentation.numbers.cells(values, metric.form), strict=True))
            columns.append((presentation.metric(metric, fits.values()).text, cells))
    rows = [
        Row([terms_cell(fit, presentation), *(own[n] for _, own in columns)])
        for n, fit in fits.items()
    ]
    header = presentation.words("Terms", *(title for title, _ in columns))
    caption = f"The best subsets by {METRICS[search.key].label}"
    return TablePart([header], [rows], caption, list(_notes(search, presentation)))


def _reading(search: Search, presentation: Presentation) -> str:
    numbers, label = presentation.numbers, METRICS[search.key].label
    names = [
        name
        for name, kept in zip(_names(search, presentation), search.subsets[0], strict=True)
        if kept
    ]
    text = f"The lowest {label} is that of the model with {listed(names, len(names)) or 'no terms'}"
    if search.doubt:
        text += f", but that is not graded as evidence, because {statement(Note(search.doubt))}."
    elif len(search.values) == 1:
        text += ", and no other is within the window."
    else:
        share = (
            "over 99%"
            if search.weights[0] > 0.99
            else numbers.format("{:.2g}%", 100 * search.weights[0])
        )
        text += f", which has {share} of the weight."
    if not names:
        return text
    return (
        f"{text} Its own standard errors and p-values ignore the search, so they overstate the "
        "evidence for its terms."
    )


def selection_parts(search: Search, presentation: Presentation) -> list[Part]:
    parts: list[Part] = [_candidates(search, presentation)]
    if not search.doubt:
        inclusion = dict(zip(search.space.names, search.inclusion.tolist(), strict=True))
        parts.append(averages_table(search.averaged, search.space.columns, inclusion, presentation))
    return [*parts, Paragraph(_reading(search, presentation))]


def selection_figure(search: Search, presentation: Presentation) -> Figure:
    count = min(len(search.values), MOST_MAPPED)
    caption = f"The terms of the best {counted(count, 'model')}, from the left."
    weights = None if search.doubt else (search.weights[:count], search.inclusion)
    if weights:
        caption += (
            " Widths are their weights, and the bars are each term's inclusion over all the "
            "models kept."
        )
    draw = partial(
        summaries.term_map, _names(search, presentation), search.subsets[:count], weights
    )
    return Figure(draw, caption, "A map of which terms are in each of the best models.")
