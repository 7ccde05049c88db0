"""How models were validated, and how well they predict unseen rows, in sentences."""

import math
from collections.abc import Iterator, Sequence

from smreport.compose.prose.fit import Narrator, in_sentence
from smreport.compose.wording.names import model_names
from smreport.compose.wording.notes import worded
from smreport.compose.wording.presentation import Presentation
from smreport.errors import counted, listed
from smreport.metrics import Metric
from smreport.validation.accuracy import Accuracy, Lead
from smreport.validation.intervals import Intervals
from smreport.validation.splits import Plan


def plan_name(plan: Plan) -> str:
    """Name a kind of cross-validation, such as "stratified 10-fold cross-validation"."""
    if plan.splitter is not None:
        source = f" from {plan.splitter}" if plan.splitter else ""
        return f"cross-validation on {counted(len(plan.splits or ()), 'split')}{source}"
    if plan.folds is None:
        if plan.splits:
            return "leave-one-group-out cross-validation"
        return "leave-one-out cross-validation"
    if plan.seed is None:
        return f"cross-validation on {plan.folds} consecutive periods"
    name = f"{plan.folds}-fold cross-validation"
    if plan.stratified and not plan.leaks:
        name = f"stratified {name}"
    if plan.dependence.clusters:
        preposition = "within" if plan.leaks else "over"
        counts = " × ".join(f"{codes.max() + 1:,}" for codes in plan.dependence.ways)
        name += f" {preposition} {counts} groups"
    if plan.repeats > 1:
        name += f", repeated {plan.repeats} times"
    return name


def _seeded_name(plan: Plan) -> str:
    if plan.seed is None:
        return plan_name(plan)
    return f"{plan_name(plan)} (seed {plan.seed})"


def _pooling_notes(metrics: Sequence[Metric], plan: Plan) -> list[str]:
    """Name the metrics that do not pool the folds' predictions, if there are any."""
    within_folds = [metric.label for metric in metrics if metric.within_folds]
    if within_folds and plan.splits:
        return [f"For {listed(within_folds)}, rows are compared only within a fold."]
    return []


def method_notes(accuracy: Accuracy, plan: Plan) -> list[str]:
    """Say how cross-validated metrics and their standard errors were made."""
    notes = [f"Metrics are of the pooled predictions from {_seeded_name(plan)}."]
    notes += _pooling_notes(accuracy.metrics, plan)
    unit = "fold" if plan.has_independent_folds else "group"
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


def _interval_method(intervals: Intervals) -> str:
    """Say how the intervals were made."""
    request = intervals.request
    dependence = intervals.dependence
    validated = intervals.cross_validated
    opening = f"Intervals are {100 * request.level:g}%"
    if validated and validated.plan.has_independent_folds:
        blocks = "the folds, with refitting"
    elif dependence.clusters:
        counts = " × ".join(f"{codes.max() + 1:,}" for codes in dependence.ways)
        blocks = f"{counts} groups"
    elif dependence:
        blocks = f"{dependence.units:,.0f} stretches of time"
    else:
        return (
            f"{opening} percentile intervals from {request.resamples:,} bootstrap resamples of "
            f"rows (seed {request.seed})."
        )
    return f"{opening} t intervals from a jackknife over {blocks}; for errors, on the log scale."


def interval_notes(intervals: Intervals, metrics: Sequence[Metric]) -> list[str]:
    """Say what the metrics' intervals are for, how they were made, and why any is missing."""
    notes = [_interval_method(intervals)]
    validated = intervals.cross_validated
    if validated is None:
        notes.append("They are for the accuracy of the model as fitted, which is not refitted.")
    else:
        notes.insert(
            0,
            f"Each interval is for the value from {_seeded_name(validated.plan)}, which estimates "
            "the metric on new data, and not for the value in sample.",
        )
        shown = [metric for metric in metrics if metric.key in intervals.bounds]
        notes += _pooling_notes(shown, validated.plan)
        notes += worded(validated.notes)
        for reason, labels in validated.measured.undefined.items():
            notes.append(f"There is no cross-validated value of {listed(labels)}: {reason}.")
    if intervals.lacking:
        notes.append(
            f"There is no interval for {listed(intervals.lacking)}: the jackknife's values are "
            "all the same, or some are undefined."
        )
    for label, count in intervals.undefined.items():
        notes.append(f"{label} was undefined in {counted(count, 'resample')}, left out here.")
    return notes


def _score(accuracy: Accuracy, name: str, metric: Metric, presentation: Presentation) -> str:
    """Write a model's metric out of sample, with its standard error and its value in sample."""
    se = accuracy.se(name, metric)
    values = [accuracy.value(name, metric), se, accuracy.in_sample(name, metric)]
    text, se_text, in_sample_text = presentation.numbers.row(values, metric.form)
    if not math.isnan(se):
        text += f" (SE {se_text})"
    text += f", against {in_sample_text} in sample"
    if accuracy.is_optimistic(name, metric):
        text += ", which flatters it"
    return text


def _lead_sentence(lead: Lead, metric: Metric, presentation: Presentation) -> str:
    """Say how far the best model is ahead of its closest rival, and whether that may be noise."""
    gap, se = presentation.numbers.row([lead.gap, lead.se], metric.form)
    opening = f"Its lead over {model_names([lead.rival])} is {gap}"
    if not math.isnan(lead.se):
        opening += f" (SE {se})"
    if lead.is_real is None:
        return f"{opening}; these data cannot say whether that is more than noise."
    if lead.is_real:
        return f"{opening}, which is more than noise could give."
    return f"{opening}, which is within what noise could give."


def accuracy_sentences(accuracy: Accuracy, opening: str, narrator: Narrator) -> Iterator[str]:
    """Yield the sentences on the model that predicts best. `opening` says on which rows."""
    metric = accuracy.deciding
    best = accuracy.best
    if metric is None or best is None:
        return
    label = in_sentence(metric.label)
    score = _score(accuracy, best, metric, narrator.presentation)
    if len(accuracy.fits) > 1:
        extreme = "highest" if metric.better == "higher" else "lowest"
        yield f"{opening}, {model_names([best])} has the {extreme} {label}, {score}."
        if accuracy.lead is not None:
            yield _lead_sentence(accuracy.lead, metric, narrator.presentation)
    else:
        yield f"{opening}, the model's {label} is {score}."
    yield from narrator.out_of_sample(accuracy.fits[best], accuracy.measured[best].values)
