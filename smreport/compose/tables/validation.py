"""Cross-validated and held-out metrics: their tables and figures."""

import math
from functools import partial
from itertools import batched, chain

from smreport.compose.prose.fit import Narrator
from smreport.compose.prose.validation import accuracy_sentences, method_notes, plan_name
from smreport.compose.tables.fit import MOST_COLUMNS
from smreport.compose.wording.names import model_names
from smreport.compose.wording.notes import attributed, on_metrics
from smreport.compose.wording.presentation import Presentation, heading, marking_best, model_cell
from smreport.document.parts import BLANK, Cell, Figure, Paragraph, Part, Row, TablePart
from smreport.document.text import Advice
from smreport.metrics import Metric
from smreport.plots import accuracy as plots
from smreport.validation.accuracy import Accuracy
from smreport.validation.responses import OutOfSample
from smreport.validation.splits import Plan


def _metric_columns(
    accuracy: Accuracy, metric: Metric, presentation: Presentation
) -> dict[str, dict[str, Cell]]:
    """Return one metric's cells, by the column's title and then by model."""
    names = list(accuracy.fits)
    values = {
        "Out of sample": [accuracy.value(name, metric) for name in names],
        "SE": [accuracy.se(name, metric) for name in names],
        "In sample": [accuracy.in_sample(name, metric) for name in names],
    }
    leader = accuracy.leader(metric) if len(names) > 1 else None
    if leader:
        no_gap = (math.nan, math.nan)
        gaps = [no_gap if name == leader else accuracy.behind(name, metric) for name in names]
        values["Δ from best"] = [gap for gap, _ in gaps]
        values["SE of Δ"] = [se for _, se in gaps]

    # The columns are formatted together, so that they all have the same decimals.
    cells = presentation.numbers.cells(list(chain.from_iterable(values.values())), metric.form)
    columns = {}
    for title, column in zip(values, batched(cells, len(names), strict=True), strict=True):
        columns[title] = dict(zip(names, column, strict=True))
    if leader:
        columns["Out of sample"] = marking_best(columns["Out of sample"], [leader])
        columns["Δ from best"][leader] = BLANK
        columns["SE of Δ"][leader] = BLANK
    return columns


def _accuracy_table(
    accuracy: Accuracy, caption: str, method: list[str], presentation: Presentation
) -> TablePart:
    """Return a table with a row for each metric, or for each model under each metric's heading."""
    fits = accuracy.fits
    metrics = accuracy.metrics
    if len(fits) > MOST_COLUMNS and accuracy.deciding:
        metrics = [accuracy.deciding]
    columns_by_metric = [_metric_columns(accuracy, metric, presentation) for metric in metrics]
    titles = list(dict.fromkeys(chain.from_iterable(columns_by_metric)))

    rows = []
    for metric, columns in zip(metrics, columns_by_metric, strict=True):
        label = presentation.metric(metric, fits.values())
        if len(fits) > 1:
            rows.append(heading(label.text))
        for name, fit in fits.items():
            cells = [columns[title][name] if title in columns else BLANK for title in titles]
            if len(fits) > 1:
                rows.append(Row([model_cell(name, fit), *cells], indent=True))
            else:
                rows.append(Row([label, *cells]))

    notes_by_model = {
        name: on_metrics(fit, accuracy.measured[name], presentation.labels)
        for name, fit in fits.items()
    }
    header = presentation.words("Model" if len(fits) > 1 else "Metric", *titles)
    return TablePart([header], [rows], caption, method + attributed(notes_by_model))


def accuracy_figure(accuracy: Accuracy, what: str, presentation: Presentation) -> Figure:
    """Return the figure of observed against predicted values. `what` describes the predictions."""
    predictions = {name: fit.required_predictions for name, fit in accuracy.fits.items()}
    first = next(iter(accuracy.fits.values()))
    if plots.shows_risks(first):
        caption = (
            f"Observed risk in groups of {what} predicted risk, with 95% intervals and the "
            "identity line."
        )
    else:
        caption = f"Observed values against {what} predictions, with the identity line."
    if len(predictions) > plots.MOST_MODELS:
        caption += f" The first {plots.MOST_MODELS} models are shown."
    of_risks = [name for name, fit in accuracy.fits.items() if plots.shows_risks(fit)]
    draw = partial(plots.draw, predictions, presentation.labels.response(first), of_risks)
    return Figure(draw, caption, alt=caption)


def validation_parts(accuracy: Accuracy, plan: Plan | None, narrator: Narrator) -> list[Part]:
    """Return the table of accuracy and a paragraph on it. With no plan, the user held rows out."""
    if plan:
        caption = "Cross-validated accuracy"
        opening = f"In {plan_name(plan)}"
        method = method_notes(accuracy, plan)
    else:
        caption = "Accuracy on held-out data"
        opening = "On the held-out rows"
        method = ["Standard errors are a jackknife over the held-out rows, or their groups."]
    parts: list[Part] = [_accuracy_table(accuracy, caption, method, narrator.presentation)]
    paragraph = " ".join(accuracy_sentences(accuracy, opening, narrator))
    if paragraph:
        parts.append(Paragraph(paragraph))
    return parts


def out_of_sample_parts(out_of_sample: OutOfSample, narrator: Narrator) -> list[Part]:
    """Return a comparison's cross-validation, the models that had none, and held-out accuracy."""
    parts: list[Part] = []
    for validated in out_of_sample.validated:
        parts += validation_parts(validated.accuracy, validated.plan, narrator)
    if out_of_sample.refused:
        models = model_names(out_of_sample.refused, start=True)
        parts.append(Paragraph(f"{models} could not be cross-validated."))
        for name, reason in out_of_sample.refused.items():
            parts.append(Paragraph(Advice(f"{name}: {reason}")))
    for accuracy in out_of_sample.held_out:
        parts += validation_parts(accuracy, None, narrator)
    return parts
