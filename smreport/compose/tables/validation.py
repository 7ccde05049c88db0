"""Cross-validated and held-out metrics: their tables, figures, and what they mean."""

import math
from collections.abc import Iterator
from functools import partial

from smreport.compose.prose.fit import Narrator, in_sentence
from smreport.compose.tables.fit import MOST_COLUMNS
from smreport.compose.wording.names import model_names
from smreport.compose.wording.notes import attributed, on_metrics
from smreport.compose.wording.presentation import Presentation, heading, marking_best, model_cell
from smreport.document.parts import BLANK, Cell, Figure, Paragraph, Part, Row, TablePart
from smreport.document.text import Advice
from smreport.errors import counted, listed
from smreport.metrics import Metric
from smreport.plots import accuracy as plots
from smreport.validation.accuracy import Accuracy
from smreport.validation.responses import OutOfSample
from smreport.validation.splits import Plan


def _description(plan: Plan) -> str:
    dependence = plan.dependence
    if plan.splitter is not None:
        source = f" from {plan.splitter}" if plan.splitter else ""
        return f"cross-validation on {counted(len(plan.splits or ()), 'split')}{source}"
    if plan.folds is None:
        return f"leave-one-{'group-' * bool(plan.splits)}out cross-validation"
    if plan.seed is None:
        return f"cross-validation on {plan.folds} consecutive periods"
    text = f"{plan.folds}-fold cross-validation"
    if dependence.clusters:
        counts = " × ".join(f"{codes.max() + 1:,}" for codes in dependence.ways)
        text += f" {'within' if plan.leaks else 'over'} {counts} groups"
    text = "stratified " * (plan.stratified and not plan.leaks) + text
    return text + f", repeated {plan.repeats} times" * (plan.repeats > 1)


def _columns(
    accuracy: Accuracy, metric: Metric, presentation: Presentation
) -> dict[str, list[Cell]]:
    """A cell for each model, under each heading."""
    names = list(accuracy.fits)
    values = {
        "Out of sample": [accuracy.value(name, metric) for name in names],
        "SE": [accuracy.se(name, metric) for name in names],
        "In sample": [accuracy.in_sample(name, metric) for name in names],
    }
    leader = accuracy.leader(metric) if len(names) > 1 else None
    if leader:
        gaps = [(math.nan,) * 2 if n == leader else accuracy.behind(n, metric) for n in names]
        values |= {"Δ from best": [gap for gap, _ in gaps], "SE of Δ": [se for _, se in gaps]}
    numbers = [value for column in values.values() for value in column]
    cells = iter(presentation.numbers.cells(numbers, metric.form))
    columns = {title: [next(cells) for _ in names] for title in values}
    if leader:
        place = names.index(leader)
        by_name = dict(zip(names, columns["Out of sample"], strict=True))
        columns["Out of sample"] = list(marking_best(by_name, [leader]).values())
        columns["Δ from best"][place] = columns["SE of Δ"][place] = BLANK
    return columns


def _table(
    accuracy: Accuracy, caption: str, method: list[str], presentation: Presentation
) -> TablePart:
    fits, metrics = accuracy.fits, list(accuracy.metrics)
    if len(fits) > MOST_COLUMNS and accuracy.deciding:
        metrics = [accuracy.deciding]
    found = [
        (presentation.metric(m, fits.values()), _columns(accuracy, m, presentation))
        for m in metrics
    ]
    titles = list(dict.fromkeys(title for _, columns in found for title in columns))
    rows = []
    for label, columns in found:
        rows += [heading(label.text)] if len(fits) > 1 else []
        for place, (name, fit) in enumerate(fits.items()):
            stub = model_cell(name, fit) if len(fits) > 1 else label
            cells = (columns[title][place] if title in columns else BLANK for title in titles)
            rows.append(Row([stub, *cells], indent=len(fits) > 1))
    notes = attributed(
        {
            name: on_metrics(fit, accuracy.measured[name], presentation.labels)
            for name, fit in fits.items()
        }
    )
    header = presentation.words("Metric" if len(fits) == 1 else "Model", *titles)
    return TablePart([header], [rows], caption, method + notes)


def _method(accuracy: Accuracy, plan: Plan) -> list[str]:
    seed = "" if plan.seed is None else f" (seed {plan.seed})"
    unit = "group" if plan.leaks or len(plan.dependence.blocks) > 1 else "fold"
    notes = [f"Metrics are of the pooled predictions from {_description(plan)}{seed}."]
    paired = [m.label for m in accuracy.metrics if m.within_folds and plan.splits]
    if paired:
        notes.append(f"For {listed(paired)}, rows are compared only within a fold.")
    notes.append(
        f"Standard errors are from leaving out each {unit}'s predictions in turn; they omit the "
        "variation between training samples."
    )
    if plan.leaks:
        notes.append(
            "Rows that depend on each other are on both sides of a split, which favours "
            "larger models."
        )
    return notes


def _lead(
    accuracy: Accuracy, best: str, metric: Metric, presentation: Presentation
) -> Iterator[str]:
    if (lead := accuracy.lead) is None:
        return
    gap, se = presentation.numbers.row([lead.gap, lead.se], metric.form)
    measured = f"Its lead over {model_names([lead.rival])} is {gap}"
    if lead.se >= 0:
        measured += f" (SE {se})"
    endings = {
        True: ", which is more than noise could give.",
        False: ", which is within what noise could give.",
        None: "; these data cannot say whether that is more than noise.",
    }
    yield measured + endings[lead.is_real]


def _reading(accuracy: Accuracy, opening: str, narrator: Narrator) -> Iterator[str]:
    metric, best, numbers = accuracy.deciding, accuracy.best, narrator.presentation.numbers
    if metric is None or best is None:
        return
    error = accuracy.se(best, metric)
    value, se, inside = numbers.row(
        [accuracy.value(best, metric), error, accuracy.in_sample(best, metric)], metric.form
    )
    label, figures = in_sentence(metric.label), value + f" (SE {se})" * (error >= 0)
    figures += f", against {inside} in sample"
    if accuracy.is_optimistic(best, metric):
        figures += ", which flatters it"
    if len(accuracy.fits) > 1:
        extreme = "highest" if metric.better == "higher" else "lowest"
        yield f"{opening}, {model_names([best])} has the {extreme} {label}, {figures}."
        yield from _lead(accuracy, best, metric, narrator.presentation)
    else:
        yield f"{opening}, the model's {label} is {figures}."
    yield from narrator.out_of_sample(accuracy.fits[best], accuracy.measured[best].values)


def accuracy_figure(accuracy: Accuracy, what: str, presentation: Presentation) -> Figure:
    samples = {name: fit.required_predictions for name, fit in accuracy.fits.items()}
    first = next(iter(accuracy.fits.values()))
    caption = f"Observed values against {what} predictions, with the identity line."
    if plots.shows_risks(first.required_predictions):
        caption = (
            f"Observed risk in groups of {what} predicted risk, with 95% intervals and the "
            "identity line."
        )
    if len(samples) > plots.MOST_MODELS:
        caption += f" The first {plots.MOST_MODELS} models are shown."
    return Figure(
        partial(plots.draw, samples, presentation.labels.response(first)), caption, caption
    )


def validation_parts(accuracy: Accuracy, plan: Plan | None, narrator: Narrator) -> list[Part]:
    """With no plan, the rows were held out by the user."""
    caption, opening = "Accuracy on held-out data", "On the held-out rows"
    method = ["Standard errors are a jackknife over the held-out rows, or their groups."]
    if plan:
        caption, opening = "Cross-validated accuracy", f"In {_description(plan)}"
        method = _method(accuracy, plan)
    reading = " ".join(_reading(accuracy, opening, narrator))
    table = _table(accuracy, caption, method, narrator.presentation)
    return [table, Paragraph(reading)] if reading else [table]


def out_of_sample_parts(found: OutOfSample, narrator: Narrator) -> list[Part]:
    parts = [
        p for own in found.validated for p in validation_parts(own.accuracy, own.plan, narrator)
    ]
    if found.refused:
        parts.append(
            Paragraph(f"{model_names(found.refused, start=True)} could not be cross-validated.")
        )
        parts += [Paragraph(Advice(f"{name}: {reason}")) for name, reason in found.refused.items()]
    return parts + [p for own in found.held_out for p in validation_parts(own, None, narrator)]
