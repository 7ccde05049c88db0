"""What was fitted, one model's metrics, and the definitions of the metrics shown."""

import math
from collections.abc import Mapping, Sequence

from smreport.compose.prose.validation import interval_notes
from smreport.compose.wording.notes import attributed, cautions, on_metrics
from smreport.compose.wording.presentation import Presentation, grouped, model_cell
from smreport.compose.wording.standard_errors import errors_label
from smreport.document.parts import BLANK, Cell, Row, TablePart
from smreport.document.text import spans
from smreport.errors import listed
from smreport.metrics import Metric
from smreport.metrics.catalogue import Measured
from smreport.model.fit import Fit
from smreport.validation.intervals import Intervals

MOST_COLUMNS = 8  # more models than this get a row each
_DEFAULT_NAME = "(1)"  # of a single model that the user did not name


def _facts(fit: Fit, presentation: Presentation) -> dict[str, str]:
    """Return what is known of how a model was fitted, by title."""
    numbers = presentation.numbers
    observations = fit.observations
    facts = {
        "Response": presentation.labels.response(fit),
        "Formula": " ".join((fit.specification.formula or "").split()),
        "Estimator": fit.estimator,
    }
    facts.update(fit.specification.details)
    rows = len(observations.observed)
    if rows:
        facts["Observations"] = numbers.one(float(observations.n), "count")
        if observations.n != rows:
            facts["Observations"] += numbers.format(" in {:,} rows", rows)
    if observations.is_binary and fit.outcome in ("binary", None):
        facts["Events"] = numbers.one(observations.events, "count")
    if fit.rows:
        dropped = [numbers.format("{:,} {}", count, reason) for count, reason in fit.used.dropped]
        facts["Rows dropped"] = listed(dropped) or "None"
    facts["Standard errors"] = errors_label(fit.errors)
    return {title: fact for title, fact in facts.items() if fact}


def _estimator_in_full(fit: Fit, facts: Mapping[str, str]) -> str:
    """Name the estimator, with in brackets the facts that have no column of their own."""
    titles = {*dict(fit.specification.details), "Rows dropped"}
    titles -= {"Family", "Link"}  # the estimator's name has these
    details = [
        f"{title.lower()}: {fact}"
        for title, fact in facts.items()
        if title in titles and fact != "None"
    ]
    if details:
        return f"{facts['Estimator']} ({'; '.join(details)})"
    return facts["Estimator"]


def _model_row(name: str, fit: Fit, presentation: Presentation) -> Row:
    """Return one model's row in a table of several."""
    facts = _facts(fit, presentation)
    formula = facts.get("Formula") or spans(facts["Response"], " ~ …")
    n = float(fit.observations.n) or math.nan  # zero means that it is not known
    return Row(
        [
            model_cell(name, fit),
            Cell(formula),
            Cell(_estimator_in_full(fit, facts)),
            Cell(facts.get("Standard errors", "")),
            *presentation.numbers.cells([n], "count"),
        ]
    )


def models_table(fits: Mapping[str, Fit], presentation: Presentation) -> TablePart:
    """Return the table of what was fitted: a row for each model, or for each fact about one."""
    notes = attributed({name: cautions(fit, presentation.labels) for name, fit in fits.items()})
    if len(fits) > 1:
        header = presentation.words("Model", "Formula", "Estimator", "Standard errors", "N")
        rows = [_model_row(name, fit, presentation) for name, fit in fits.items()]
        return TablePart([header], [rows], "What was fitted", notes, prose=(1, 2, 3))

    [(name, fit)] = fits.items()
    facts = _facts(fit, presentation)
    if name == _DEFAULT_NAME:  # the estimator makes a better title
        name = facts.pop("Estimator", "")
    header = Row([Cell("Model"), model_cell(name, fit)])
    rows = [Row([Cell(title), Cell(fact)]) for title, fact in facts.items()]
    return TablePart([header], [rows], "What was fitted", notes, prose=(1,))


def _value_cells(
    metric: Metric, value: float, intervals: Intervals | None, presentation: Presentation
) -> list[Cell]:
    """Return a metric's value, then any cross-validated value and interval, in one format."""
    numbers = presentation.numbers
    if intervals is None:
        return numbers.cells([value], metric.form)
    values = [value]
    if intervals.cross_validated:
        values.append(intervals.cross_validated.measured.values.get(metric.key, math.nan))
    bounds = intervals.bounds.get(metric.key, ())
    texts = numbers.row([*values, *bounds], metric.form)
    cells = [numbers.cell(value, texts[0])]
    if intervals.cross_validated:
        cells.append(BLANK if math.isnan(values[1]) else numbers.cell(values[1], texts[1]))
    if not bounds:
        return [*cells, BLANK]
    return [*cells, Cell(presentation.interval(*texts[-2:]), values[-1])]


def metrics_table(
    fit: Fit,
    metrics: Sequence[Metric],
    measured: Measured,
    intervals: Intervals | None,
    presentation: Presentation,
    caption: str,
) -> TablePart:
    """Return the table of one model's metrics, with their intervals if it has them."""
    rows = []
    for metric in metrics:
        cells = _value_cells(metric, measured.values[metric.key], intervals, presentation)
        rows.append(Row([presentation.metric(metric, [fit]), *cells]))
    titles = [Cell("Metric"), model_cell("Value", fit)]
    notes = on_metrics(fit, measured, presentation.labels)
    if intervals:
        if intervals.cross_validated:
            titles = [Cell("Metric"), model_cell("In sample", fit), Cell("Cross-validated")]
        titles.append(Cell(presentation.numbers.format("{:g}% CI", 100 * intervals.request.level)))
        notes += interval_notes(intervals, metrics)
    return TablePart([Row(titles)], [grouped(metrics, rows)], caption, notes)


def definitions(
    metrics: Sequence[Metric], fits: Sequence[Fit], presentation: Presentation
) -> list[tuple[str, str]]:
    """Return each metric's label and definition, once."""
    unique = {metric.key: metric for metric in metrics}.values()
    return [(presentation.metric(metric, fits).text, metric.definition) for metric in unique]
