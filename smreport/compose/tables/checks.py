"""The table of some models' diagnostic checks, their summary in words, and their figure."""

import math
from collections.abc import Mapping
from functools import partial

from smreport.compose.prose.checks import found, remedy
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


def _verdict(finding: CheckResult) -> Cell:
    return Cell(finding.verdict.value, strong=finding.verdict is Verdict.PROBLEM)


def _numbers(check: Check, finding: CheckResult, presentation: Presentation) -> list[Cell]:
    numbers, form = presentation.numbers, "count" if check.key == "separation" else "criterion"
    statistic, p_value = (
        BLANK if math.isnan(value) else numbers.cells([value], own)[0]
        for value, own in ((finding.statistic, form), (finding.p_value, "p"))
    )
    return [
        Cell(">" + numbers.text(1e6, 0)) if abs(finding.statistic) > 1e6 else statistic,
        p_value,
    ]


def _notes(
    fits: Mapping[str, Fit], findings: Mapping[str, CheckResults], presentation: Presentation
) -> list[str]:
    rule = presentation.numbers.format(
        "A test is a problem only if p < {:g} and the departure is large enough to matter, by "
        "rules of thumb.",
        thresholds.SIGNIFICANCE,
    )
    own = {name: cautions(fit, presentation.labels) for name, fit in fits.items()}
    for name, fit in fits.items():
        problems = [pair for pair in findings[name] if pair[1].verdict is Verdict.PROBLEM]
        if len(fits) > 1 and problems:
            own[name].append(" ".join(found(c.key, f, fit, presentation) for c, f in problems))
        for check, finding in findings[name]:
            if advice := remedy(check.key, finding, fit, presentation):
                own[name].append(Advice(f"{check.label}: {advice}"))
    return [rule, *attributed(own)]


def checks_table(
    fits: Mapping[str, Fit],
    findings: Mapping[str, CheckResults],
    presentation: Presentation,
    name: str | None = None,
) -> TablePart:
    """One model's has each finding in its row. For several, the problems are in the notes."""
    notes = _notes(fits, findings, presentation)
    if len(fits) == 1:
        ((key, fit),) = fits.items()
        rows = [
            Row(
                [
                    Cell(check.label),
                    *_numbers(check, own, presentation),
                    _verdict(own),
                    Cell(found(check.key, own, fit, presentation)),
                ]
            )
            for check, own in findings[key]
        ]
        header = presentation.words("Check", "Statistic", "p", "Verdict", "Finding")
        caption = "Diagnostic checks" + (f" of {model_names([name])}" if name else "")
        return TablePart([header], [rows], caption, notes, prose=(4,))
    by_check, rows = [dict(findings[key]) for key in fits], []
    for check in (check for check in CHECKS if any(check in own for own in by_check)):
        cells = (
            [*_numbers(check, own[check], presentation), _verdict(own[check])]
            if check in own
            else [BLANK, BLANK, DASH]
            for own in by_check
        )
        rows.append(Row([Cell(check.label), *(cell for three in cells for cell in three)]))
    names = Row([BLANK, *(model_cell(key, fit, 3) for key, fit in fits.items())])
    header = presentation.words("Check", *["Statistic", "p", "Verdict"] * len(fits))
    return TablePart([names, header], [rows], "Diagnostic checks", notes, unit=3)


def _noun(check: Check, finding: CheckResult) -> str:
    if check.key == "overdispersion":
        return "overdispersion" if finding.effect > 1 else "underdispersion"
    return "influential rows" if check.key == "influence" else check.label.lower()


def checks_summary(findings: Mapping[str, CheckResults], *, named: bool) -> str:
    """Models with the same problems share a clause."""
    alike: dict[str, list[str]] = {}
    for name, own in findings.items():
        problems = [_noun(*pair) for pair in own if pair[1].verdict is Verdict.PROBLEM]
        alike.setdefault(listed(problems, len(CHECKS)), []).append(name)
    where = {problems: f" in {model_names(names)}" * named for problems, names in alike.items()}
    flagged = [problems + place for problems, place in where.items() if problems]
    sentences = [f"The diagnostic checks flag {', and '.join(flagged)}."] if flagged else []
    if "" in where:
        sentences.append(
            f"{'They' if flagged else 'The diagnostic checks'} found no problem{where['']}."
        )
    return " ".join(sentences)


def subject_of(
    diagnosed: Diagnosed, findings: CheckResults, presentation: Presentation, seed: int
) -> Subject:
    fit, labels = diagnosed.fit, presentation.labels
    terms = labels.columns(fit, [term.name for term in fit.terms.columns])
    return Subject(*diagnosed, labels.response(fit), terms, seed, rows_named(findings))


def checks_figure(
    diagnosed: Diagnosed,
    findings: CheckResults,
    presentation: Presentation,
    seed: int,
    name: str | None,
) -> Figure:
    subject = subject_of(diagnosed, findings, presentation, seed)
    plots = diagnostic.suitable(subject).values()
    caption = " ".join(
        f"({letter}) {plot.caption(subject)}" for letter, plot in zip("abcdef", plots, strict=False)
    )
    title = "Diagnostic plots" + (f" of {model_names([name])}" if name else "")
    if subject.is_dense:
        caption += " Shading shows the density of the points."
    alt = f"{title}: {listed(plot.title for plot in plots)}."
    return Figure(partial(diagnostic.picture, subject), f"{title}. {caption}", alt)
