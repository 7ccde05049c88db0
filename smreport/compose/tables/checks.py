"""The table of some models' diagnostic checks, their summary in words, and their figure."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

from smreport.compose.prose.checks import describe_finding, describe_variant, remedy
from smreport.compose.wording.names import model_names
from smreport.compose.wording.notes import attributed, cautions
from smreport.compose.wording.presentation import Presentation, model_cell
from smreport.diagnostics.catalogue import CHECKS, CheckResults, rows_named
from smreport.diagnostics.check import Check, CheckResult, Diagnosed, Verdict
from smreport.document.parts import BLANK, DASH, Cell, Figure, Row, TablePart
from smreport.document.text import Advice
from smreport.errors import listed
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.plots import diagnostic
from smreport.plots.subject import Subject

_LARGEST_STATISTIC = 1e6  # that is printed in full
_RESULT_TITLES = ("Statistic", "p", "Verdict")


def _number_cell(value: float, form: str, presentation: Presentation) -> Cell:
    if math.isnan(value):
        return BLANK
    return presentation.numbers.cells([value], form)[0]


def _result_cells(check: Check, result: CheckResult, presentation: Presentation) -> list[Cell]:
    """Return the cells for a check's statistic, p-value and verdict."""
    if abs(result.statistic) > _LARGEST_STATISTIC:
        statistic = Cell(">" + presentation.numbers.text(_LARGEST_STATISTIC, 0))
    else:
        form = "count" if check.key == "separation" else "criterion"
        statistic = _number_cell(result.statistic, form, presentation)
    p_value = _number_cell(result.p_value, "p", presentation)
    verdict = Cell(result.verdict.value, strong=result.verdict is Verdict.PROBLEM)
    return [statistic, p_value, verdict]


def _problems(results: CheckResults) -> CheckResults:
    return [(check, result) for check, result in results if result.verdict is Verdict.PROBLEM]


def _notes(
    fits: Mapping[str, Fit], findings: Mapping[str, CheckResults], presentation: Presentation
) -> list[str]:
    """Return the rule for a problem, then each model's cautions, tests, problems and remedies."""
    level = presentation.numbers.format("p < {:g}", thresholds.SIGNIFICANCE)
    if any(check.key == "overdispersion" for results in findings.values() for check, _ in results):
        level += presentation.numbers.format(" ({:g} for overdispersion)", thresholds.TEST_LEVEL)
    rule = (
        f"A test is a problem only if {level} and the departure is large enough to matter, by "
        "rules of thumb."
    )
    notes_by_model = {}
    for name, fit in fits.items():
        notes = cautions(fit, presentation.labels)
        for check, result in findings[name]:
            if variant := describe_variant(result):
                notes.append(f"{check.label}: {variant}")
        problems = _problems(findings[name])
        if problems and len(fits) > 1:  # one model's table has a column for these
            sentences = [
                describe_finding(check.key, result, fit, presentation) for check, result in problems
            ]
            notes.append(" ".join(sentences))
        for check, result in problems:
            notes.append(Advice(f"{check.label}: {remedy(check.key, result, fit, presentation)}"))
        notes_by_model[name] = notes
    return [rule, *attributed(notes_by_model)]


def _titled(title: str, name: str | None) -> str:
    """Add a model's name to a title, if it has one."""
    return f"{title} of {model_names([name])}" if name else title


def _side_by_side_rows(findings: Sequence[CheckResults], presentation: Presentation) -> list[Row]:
    """Return a row for each check that any of the models has."""
    models = [dict(results) for results in findings]
    rows = []
    for check in CHECKS:
        if not any(check in results for results in models):
            continue
        cells = [Cell(check.label)]
        for results in models:
            if check in results:
                cells += _result_cells(check, results[check], presentation)
            else:
                cells += [BLANK, BLANK, DASH]
        rows.append(Row(cells))
    return rows


def checks_table(
    fits: Mapping[str, Fit],
    findings: Mapping[str, CheckResults],
    presentation: Presentation,
    name: str | None = None,
) -> TablePart:
    """Return the table of checks. `name` is for the caption of one model's table.

    One model's table has each finding in its row. For several, the problems are in the notes.
    """
    notes = _notes(fits, findings, presentation)
    if len(fits) > 1:
        width = len(_RESULT_TITLES)
        rows = _side_by_side_rows([findings[model] for model in fits], presentation)
        names = Row([BLANK, *(model_cell(model, fit, width) for model, fit in fits.items())])
        header = presentation.words("Check", *(_RESULT_TITLES * len(fits)))
        return TablePart([names, header], [rows], "Diagnostic checks", notes, unit=width)

    [(model, fit)] = fits.items()
    rows = []
    for check, result in findings[model]:
        finding = Cell(describe_finding(check.key, result, fit, presentation))
        rows.append(Row([Cell(check.label), *_result_cells(check, result, presentation), finding]))
    header = presentation.words("Check", *_RESULT_TITLES, "Finding")
    return TablePart([header], [rows], _titled("Diagnostic checks", name), notes, prose=(4,))


def _problem_name(check: Check, result: CheckResult) -> str:
    """Name a problem as a sentence does."""
    if check.key == "overdispersion":
        return "overdispersion" if result.effect > 1 else "underdispersion"
    if check.key == "excess_zeros" and result.values.get("names"):
        return "misplaced zeros"
    if check.key == "excess_zeros" and result.effect < 1:
        return "too few zeros"
    if check.key == "precision_weights":
        return "weights that are not precisions"
    if check.key == "influence":
        return "influential rows"
    return check.label.lower()


def checks_summary(findings: Mapping[str, CheckResults], *, named: bool) -> str:
    """Say what the checks flag, in which models if `named`. Like models share a clause."""
    models_by_problems: dict[str, list[str]] = {}
    passed = []
    for name, results in findings.items():
        problems = [_problem_name(check, result) for check, result in _problems(results)]
        if problems:
            models_by_problems.setdefault(listed(problems, len(problems)), []).append(name)
        else:
            passed.append(name)

    def in_models(names: Sequence[str]) -> str:
        return f" in {model_names(names)}" if named else ""

    sentences = []
    flagged = [problems + in_models(names) for problems, names in models_by_problems.items()]
    if flagged:
        sentences.append(f"The diagnostic checks flag {', and '.join(flagged)}.")
    if passed:
        subject = "They" if flagged else "The diagnostic checks"
        sentences.append(f"{subject} found no problem{in_models(passed)}.")
    return " ".join(sentences)


def subject_of(
    diagnosed: Diagnosed, findings: CheckResults, presentation: Presentation, seed: int
) -> Subject:
    """Return what the diagnostic plots need: the model, its labels and the rows to name."""
    fit = diagnosed.fit
    labels = presentation.labels
    columns = labels.columns(fit, [column.name for column in fit.terms.columns])
    return Subject(*diagnosed, labels.response(fit), columns, seed, rows_named(findings))


def checks_figure(
    diagnosed: Diagnosed,
    findings: CheckResults,
    presentation: Presentation,
    seed: int,
    name: str | None,
) -> Figure:
    """Return the figure of a model's diagnostic plots, with a caption for each panel."""
    subject = subject_of(diagnosed, findings, presentation, seed)
    plots = diagnostic.suitable(subject).values()
    title = _titled("Diagnostic plots", name)
    caption = f"{title}."
    for letter, plot in zip("abcdef", plots, strict=False):
        caption += f" ({letter}) {plot.caption(subject)}"
    if subject.is_dense:
        caption += " Shading shows the density of the points."
    alt = f"{title}: {listed(plot.title for plot in plots)}."
    return Figure(partial(diagnostic.draw_all, subject), caption, alt)
