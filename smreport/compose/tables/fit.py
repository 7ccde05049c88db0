"""What was fitted, one model's metrics, and the definitions of the metrics shown."""

import math
from collections.abc import Mapping, Sequence

from smreport.compose.wording.labels import Labels
from smreport.compose.wording.notes import attributed, cautions, on_metrics
from smreport.compose.wording.presentation import Presentation, grouped, model_cell
from smreport.document.parts import BLANK, DASH, Cell, Row, TablePart
from smreport.document.text import spans
from smreport.errors import counted, listed
from smreport.metrics import Metric
from smreport.metrics.catalogue import Measured
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.validation.bootstrap import Intervals

MOST_COLUMNS = 8  # more models than this get a row each


def _facts(fit: Fit, presentation: Presentation) -> dict[str, str]:
    """Only those that are known."""
    numbers, p, rows = presentation.numbers, fit.observations, len(fit.observations.observed)
    size = numbers.one(float(p.n), "count")
    if p.n != rows:
        size += numbers.format(" in {:,} rows", rows)
    dropped = [numbers.format("{:,} {}", count, why) for count, why in fit.used.dropped]
    has_events = p.is_binary and fit.outcome in ("binary", None)
    facts = {
        "Response": presentation.labels.response(fit),
        "Formula": " ".join((fit.specification.formula or "").split()),
        "Estimator": fit.estimator,
        **dict(fit.specification.details),
        "Observations": size if rows else "",
        "Events": numbers.one(p.events, "count") if has_events else "",
        "Rows dropped": (listed(dropped) or "None") if fit.rows else "",
        "Standard errors": fit.errors.label,
    }
    return {title: fact for title, fact in facts.items() if fact}


def models_table(fits: Mapping[str, Fit], presentation: Presentation) -> TablePart:
    facts = {name: _facts(fit, presentation) for name, fit in fits.items()}
    notes = attributed({name: cautions(fit, presentation.labels) for name, fit in fits.items()})
    if len(fits) == 1:
        ((name, fit),) = fits.items()
        header = Row([Cell("Model"), model_cell(fit.estimator if name == "(1)" else name, fit)])
        shown = {
            key: value for key, value in facts[name].items() if key != "Estimator" or name != "(1)"
        }
        rows = [Row([Cell(key), Cell(value)]) for key, value in shown.items()]
        return TablePart([header], [rows], "What was fitted", notes, prose=(1,))
    rows = []
    for name, own in facts.items():
        more = [
            f"{key.lower()}: {value}"
            for key, value in own.items()
            if key in (*dict(fits[name].specification.details), "Rows dropped")
            and key not in ("Family", "Link")
            and value != "None"
        ]
        estimator = own["Estimator"] + (f" ({'; '.join(more)})" if more else "")
        model = own.get("Formula") or spans(own["Response"], " ~ …")
        count = presentation.numbers.cells([float(fits[name].observations.n) or math.nan], "count")
        rows.append(
            Row(
                [
                    model_cell(name, fits[name]),
                    Cell(model),
                    Cell(estimator),
                    Cell(own.get("Standard errors", "")),
                    *count,
                ]
            )
        )
    header = presentation.words("Model", "Formula", "Estimator", "Standard errors", "N")
    return TablePart([header], [rows], "What was fitted", notes, prose=(1, 2, 3))


def metrics_table(
    fit: Fit,
    metrics: Sequence[Metric],
    measured: Measured,
    intervals: Intervals | None,
    presentation: Presentation,
    caption: str,
) -> TablePart:
    numbers, rows = presentation.numbers, []
    for metric in metrics:
        value = measured.values[metric.key]
        bounds = intervals.bounds.get(metric.key, ()) if intervals else ()
        text, *ends = numbers.row([value, *bounds], metric.form)
        cells = [
            presentation.metric(metric, [fit]),
            DASH if text == "—" else numbers.cell(value, text),
        ]
        if intervals:
            cells.append(Cell(presentation.interval(*ends), value) if ends else BLANK)
        rows.append(Row(cells))
    titles = [numbers.format("{:g}% CI", 100 * intervals.level)] if intervals else []
    header = Row([Cell("Metric"), model_cell("Value", fit), *map(Cell, titles)])
    return TablePart(
        [header],
        [grouped(metrics, rows)],
        caption,
        metric_notes(fit, measured, intervals, presentation.labels),
    )


def _on_intervals(intervals: Intervals) -> list[str]:
    dependence, unit = intervals.dependence, "rows"
    if dependence:
        kind = "whole groups" if dependence.clusters else "consecutive stretches"
        unit = f"{kind} ({dependence.units:,.0f} of them)"
    method = (
        f"Intervals are {100 * intervals.level:g}% percentile intervals from "
        f"{intervals.resamples:,} bootstrap resamples of {unit} (seed {intervals.seed}). Each row "
        "keeps its observed and predicted value: the model is not refitted, so they omit the "
        "uncertainty of its estimates."
    )
    lost = (
        f"{label} was undefined in {counted(count, 'resample')}, left out here."
        for label, count in intervals.undefined.items()
    )
    few = ["With so few, they are too narrow."] * (dependence.units < thresholds.FEW_CLUSTERS)
    return [method, *few, *lost]


def metric_notes(
    fit: Fit, measured: Measured, intervals: Intervals | None, labels: Labels
) -> list[str]:
    return [*on_metrics(fit, measured, labels), *(_on_intervals(intervals) if intervals else ())]


def definitions(
    metrics: Sequence[Metric], fits: Sequence[Fit], presentation: Presentation
) -> list[tuple[str, str]]:
    unique = {metric.key: metric for metric in metrics}.values()
    return [(presentation.metric(metric, fits).text, metric.definition) for metric in unique]
