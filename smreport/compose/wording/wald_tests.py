"""What the tables of hypotheses and of terms share: their tests' names, marks and notes."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from smreport.compose.wording.corrections import mark
from smreport.compose.wording.notes import SEPARATED, cautions, failures
from smreport.compose.wording.presentation import Frame, Presentation
from smreport.compose.wording.standard_errors import errors_phrase
from smreport.document.numbers import Numbers
from smreport.document.parts import Cell
from smreport.document.text import join, spans
from smreport.errors import listed
from smreport.estimates.wald import Method
from smreport.findings.gaps import Gap
from smreport.model.capabilities import Imputed
from smreport.model.fit import Fit
from smreport.model.notes import on_estimates
from smreport.model.standard_errors import ErrorKind

_GAPS = {
    Gap.UNIDENTIFIED: "Not identified by the data, as with an empty level or collinear columns",
    Gap.PARTLY_IDENTIFIED: "Tested only as far as the data identify it, and so on fewer df",
    Gap.SEPARATED: "Not tested, as it depends on a coefficient that has no finite estimate",
    Gap.SINGULAR: "Not tested, as its variance is zero or unknown, or too few clusters inform it",
    Gap.NONLINEAR: "Not tested, as Anderson and Rubin's test needs a linear equation",
}


def df_text(dfs: Iterable[float], numbers: Numbers) -> str:
    """Write those degrees of freedom that are finite: "2, 48" or "7.4"."""
    texts = []
    for df in filter(math.isfinite, dfs):
        text = numbers.text(df, 0 if round(df, 1) % 1 == 0 else 1)
        texts.append(numbers.ungrouped(text, largest=0))
    return ("; " if numbers.decimal == "," else ", ").join(texts)


def p_cell(p_value: float, method: Method, gap: Gap | None, numbers: Numbers) -> Cell:
    """Return a p-value's cell, marked if its test is corrected, withheld or lost to separation."""
    (cell,) = numbers.cells([p_value], "p")
    return cell._replace(mark=SEPARATED if gap is Gap.SEPARATED else mark(method))


def gap_notes(gaps: Iterable[tuple[str, Gap | None]]) -> Iterator[str]:
    """Yield a note for each reason that a test is lacking, with the names of the rows concerned."""
    names_by_gap: dict[Gap, list[str]] = {}
    for name, gap in gaps:
        if gap:
            names_by_gap.setdefault(gap, []).append(name)
    for gap, names in names_by_gap.items():
        yield spans(_GAPS[gap], ": ", join("; ", names), ".")


def model_notes(fit: Fit, presentation: Presentation) -> Iterator[str]:
    """Yield the sentences that say which model was tested, and with which standard errors."""
    labels = presentation.labels
    numbers = presentation.numbers
    size = ""
    if fit.observations.n:
        size = spans(" (", presentation.style.word("N"), " = ")
        size = spans(size, numbers.one(fit.observations.n, "count"), ")")
    imputed = fit.find(Imputed)
    sets = f", over {imputed.sets:,} imputations" if imputed else ""
    yield spans(f"{fit.estimator} estimates for ", labels.response(fit), size, sets, ".")

    errors = errors_phrase(fit.errors)
    if fit.errors.clusters:
        names = fit.dependence.names(fit.used)
        if names and all(names):
            errors += f" by {listed(labels.name(str(name)) for name in names)}"
        counts = " × ".join(numbers.format("{:,}", count) for count in fit.errors.clusters)
        errors += f" ({counts} clusters)"
    if errors and fit.errors.kind is not ErrorKind.NONE:
        yield f"Standard errors are {errors}."


def fit_cautions(fit: Fit, presentation: Presentation, frame: Frame) -> list[str]:
    """Return what a reader must know about the fit. Its failures are never left out."""
    if not frame.auto_notes:
        return failures(fit, presentation.labels)
    return cautions(replace(fit, notes=on_estimates(fit.notes)), presentation.labels)
