"""The table of a model's diagnostic checks, their summary in words, and their figure."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

from smreport.compose.names import model_names
from smreport.compose.notes import cautions
from smreport.compose.presentation import Presentation
from smreport.core import thresholds
from smreport.diagnostics.check import Check, Diagnosed, Finding
from smreport.document.parts import BLANK, Cell, Figure, Row, Tabular
from smreport.errors import listed
from smreport.plots import residuals

Findings = Sequence[tuple[Check, Finding]]


def message(finding: Finding, presentation: Presentation) -> str:
    values = dict(finding.values)
    if terms := values.get("terms"):
        values["terms"] = listed(
            " × ".join(map(presentation.labels.variable, term)) for term in terms
        )
    return presentation.numbers.format(finding.message, effect=finding.effect, **values)


def _of(name: str | None) -> str:
    return f" of {model_names([name])}" if name else ""


def checks_table(
    model: Diagnosed, findings: Findings, presentation: Presentation, name: str | None = None
) -> Tabular:
    def number(value: float, form: str) -> Cell:
        return BLANK if math.isnan(value) else presentation.numbers.cells([value], form)[0]

    rows = [
        Row(
            [
                Cell(check.label),
                Cell(">" + presentation.numbers.text(1e6, 0))
                if abs(found.statistic) > 1e6
                else number(found.statistic, "count" if check.key == "separation" else "statistic"),
                number(found.p_value, "p"),
                Cell(found.verdict, strong=found.verdict == "problem"),
                Cell(message(found, presentation)),
            ]
        )
        for check, found in findings
    ]
    rule = presentation.numbers.format(
        "A test is a problem only if p < {:g} and the departure is large enough to matter, by "
        "rules of thumb.",
        thresholds.SIGNIFICANCE,
    )
    header = presentation.words("Check", "Statistic", "p", "Verdict", "Finding")
    return Tabular(
        [header], [rows], f"Diagnostic checks{_of(name)}", [rule, *cautions(model.fit)], prose=(4,)
    )


def checks_summary(models: Mapping[str | None, Findings]) -> str:
    flagged, clean = [], []
    for name, findings in models.items():
        problems = [check.label.lower() for check, found in findings if found.verdict == "problem"]
        if problems:
            flagged.append(listed(problems, 9) + (f" in {model_names([name])}" if name else ""))
        else:
            clean.append(name)
    sentences = []
    if flagged:
        sentences.append(f"The diagnostic checks flag {'; '.join(flagged)}.")
        sentences.append("The fit metrics alone may therefore mislead.")
    if clean:
        where = f" in {model_names(map(str, clean))}" if clean[0] else ""
        sentences.append(
            f"{'They' if flagged else 'The diagnostic checks'} found no problem{where}."
        )
    return " ".join(sentences)


def checks_figure(
    model: Diagnosed, presentation: Presentation, seed: int, name: str | None = None
) -> Figure:
    panels = [residuals.PLOTS[kind] for kind in residuals.suitable(model)]
    caption = " ".join(
        f"({letter}) {panel.caption}" for letter, panel in zip("abcdef", panels, strict=False)
    )
    alt = f"Diagnostic plots{_of(name)}: {listed(panel.title for panel in panels)}."
    draw = partial(residuals.draw, model, presentation.labels.response(model.fit), None, seed)
    return Figure(draw, f"Diagnostic plots{_of(name)}. {caption}", alt)
