"""Cross-validated and held-out metrics: their tables, and what they mean."""

import math
from collections.abc import Mapping, Sequence

from smreport.compose.fit_tables import MOST_COLUMNS
from smreport.compose.names import model_names
from smreport.compose.notes import attributed, on_metrics
from smreport.compose.presentation import Presentation, heading, model_cell
from smreport.compose.reading import Narrator, in_sentence
from smreport.core import thresholds
from smreport.core.fit import Fit
from smreport.document.parts import BLANK, Cell, Paragraph, Part, Row, Tabular
from smreport.document.text import Advice
from smreport.metrics import Metric, measure
from smreport.validation.held_out import best_on, deciding
from smreport.validation.pooled import Validated
from smreport.validation.responses import OutOfSample


def _columns(
    validated: Validated, metric: Metric, presentation: Presentation
) -> dict[str, list[Cell]]:
    """A cell for each model, under each heading."""
    scores, key, numbers = validated.scores, metric.key, presentation.numbers
    values = {
        "Out of sample": [found.measured.values[key] for found in scores.values()],
        "SE": [validated.se(name, key) for name in scores],
        "In sample": [found.in_sample[key] for found in scores.values()],
    }
    leader = validated.leader(metric) if len(scores) > 1 else None
    if leader:
        gaps = [
            (math.nan, math.nan) if name == leader else validated.behind(name, metric)
            for name in scores
        ]
        values |= {"Δ from best": [gap for gap, _ in gaps], "SE of Δ": [se for _, se in gaps]}
    cells = iter(
        numbers.cells([value for column in values.values() for value in column], metric.form)
    )
    columns = {title: [next(cells) for _ in scores] for title in values}
    if leader:
        place = list(scores).index(leader)
        columns["Out of sample"][place] = columns["Out of sample"][place]._replace(strong=True)
        columns["Δ from best"][place] = columns["SE of Δ"][place] = BLANK
    return columns


def _table(validated: Validated, presentation: Presentation) -> Tabular:
    fits = {name: scores.fit for name, scores in validated.scores.items()}
    metrics = list(validated.metrics)
    if len(fits) > MOST_COLUMNS and validated.deciding:
        metrics = [validated.deciding]
    found = [
        (presentation.metric(m, fits.values()), _columns(validated, m, presentation))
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
    notes = [
        f"Metrics are of the pooled predictions from {validated.plan.description}.",
        "Standard errors are from leaving out each fold's predictions in turn; they omit the "
        "variation between training samples.",
    ]
    own = {}
    for member in validated.members:
        scores = validated.scores[member.name]
        own[member.name] = on_metrics(scores.fit, scores.measured)
    header = presentation.words("Metric" if len(fits) == 1 else "Model", *titles)
    return Tabular([header], [rows], "Cross-validated accuracy", notes + attributed(own))


def _lead(validated: Validated, best: str, metric: Metric, presentation: Presentation) -> str:
    """How far the best model is ahead of the next, beside the noise in that gap."""
    gaps = {name: validated.behind(name, metric) for name in validated.scores if name != best}
    name = min(gaps, key=lambda other: abs(gaps[other][0]))
    gap, se = abs(gaps[name][0]), gaps[name][1]
    shown, noise = presentation.numbers.row([gap, se], metric.form)
    judged = "more than" if gap > thresholds.BEYOND_NOISE * se else "within"
    ending = "" if math.isnan(se) else f" (SE {noise}), which is {judged} what noise could give"
    return f"Its lead over {model_names([name])} is {shown}{ending}."


def _reading(validated: Validated, narrator: Narrator) -> str:
    metric, several = validated.deciding, len(validated.scores) > 1
    if metric is None or (best := validated.leader(metric)) is None:
        return ""
    scores, key = validated.scores[best], metric.key
    value, inside = scores.measured.values[key], scores.in_sample[key]
    shown, se, before = narrator.presentation.numbers.row(
        [value, validated.se(best, key), inside], metric.form
    )
    subject = f"{model_names([best])} predicts best, with" if several else "the model has"
    sentences = [
        f"In {validated.plan.description}, {subject} {in_sentence(metric.label)} = {shown} "
        f"(SE {se}), against {before} in sample."
    ]
    if metric.better == "lower" and value >= thresholds.OPTIMISM * inside:
        sentences.append("The in-sample figure therefore flatters it.")
    if several:
        sentences.append(_lead(validated, best, metric, narrator.presentation))
    sentences.append(narrator.model(scores.fit, best if several else None, in_sample=False))
    return " ".join(sentences)


def validation_parts(validated: Validated, narrator: Narrator) -> list[Part]:
    reading = _reading(validated, narrator)
    return [_table(validated, narrator.presentation), *([Paragraph(reading)] if reading else [])]


def held_out_parts(
    scored: Mapping[str, Fit], metrics: Sequence[Metric], narrator: Narrator
) -> list[Part]:
    """`scored` are of one response, on the same held-out rows."""
    presentation, several = narrator.presentation, len(scored) > 1
    measured = {name: measure(fit, metrics) for name, fit in scored.items()}
    rows, leaders = [], {}
    for metric in metrics:
        values = {name: found.values[metric.key] for name, found in measured.items()}
        leader = leaders[metric] = best_on(metric, values, scored) if several else None
        cells = zip(
            values, presentation.numbers.cells(list(values.values()), metric.form), strict=True
        )
        marked = (cell._replace(strong=name == leader) for name, cell in cells)
        rows.append(Row([presentation.metric(metric, scored.values()), *marked]))
    header = [model_cell(name if several else "Value", fit) for name, fit in scored.items()]
    notes = attributed({name: on_metrics(fit, measured[name]) for name, fit in scored.items()})
    table = Tabular([Row([Cell("Metric"), *header])], [rows], "Accuracy on held-out data", notes)
    decider = deciding(metrics, measured.values())
    best = leaders[decider] if decider else None
    opening = f"{model_names([best], start=True)} predicts the held-out rows best. " if best else ""
    reading = narrator.model(scored[best or next(iter(scored))], best, in_sample=False)
    return [table, Paragraph(opening + reading)] if best or not several else [table]


def out_of_sample_parts(accuracy: OutOfSample, narrator: Narrator) -> list[Part]:
    parts = [part for found in accuracy.validated for part in validation_parts(found, narrator)]
    if refused := accuracy.refused:
        parts.append(Paragraph(f"{model_names(refused, start=True)} could not be cross-validated."))
        parts += [Paragraph(Advice(f"{name}: {reason}")) for name, reason in refused.items()]
    return parts + [part for held in accuracy.held_out for part in held_out_parts(*held, narrator)]
