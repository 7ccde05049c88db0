"""Several models side by side: headings, coefficients, and fit metrics beneath."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from numbers import Real
from typing import Any

from smreport.comparison.comparability import Comparability
from smreport.compose.arrangement import Arrangement, EquationLines, FixedEffect, line_up
from smreport.compose.coefficients import Body
from smreport.compose.names import model_names
from smreport.compose.notes import advice, attributed, for_each, on_metrics
from smreport.compose.presentation import (
    SCALE_COUNTED,
    Presentation,
    has_value,
    model_cell,
    variants,
)
from smreport.core.fit import Fit
from smreport.core.lazy import lazy
from smreport.document.parts import BLANK, Cell, Row, Tabular
from smreport.document.text import as_text, spans
from smreport.errors import listed, unknown
from smreport.inference.estimates import Block, Estimates, Scale, estimates_of
from smreport.inference.standardized import scales_response
from smreport.metrics import Metric, measure


@dataclass(frozen=True)
class RegressionTable:
    fits: Mapping[str, Fit]
    presentation: Presentation
    metrics: Sequence[Metric]
    metrics_asked: bool
    scales: Mapping[str, Scale]
    level: float
    arrangement: Arrangement
    statistics: tuple[str, ...]
    beside: bool
    stars: tuple[float, ...]
    caption: str = ""
    label: str | None = None
    notes: Sequence[str] = ()
    own_rows: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    column_groups: Mapping[str, Iterable[Any]] = field(default_factory=dict)
    describes: bool = True  # has rows for the response, estimator and error type

    @lazy
    def _estimates(self) -> dict[str, Estimates]:
        return {
            name: estimates_of(fit, self.scales[name], self.level)
            for name, fit in self.fits.items()
        }

    @lazy
    def blocks(self) -> dict[str, list[Block]]:
        return {name: found.blocks for name, found in self._estimates.items()}

    @lazy
    def arranged(self) -> tuple[list[EquationLines], list[FixedEffect]]:
        panels = line_up(self.blocks)
        for line in (
            line for panel in panels for line in panel.lines if self.presentation.labels.given
        ):
            self.presentation.labels.term(line.term)  # a hidden term's label is not a mistyped one
        return self.arrangement.apply(panels, self.fits)

    @lazy
    def _body(self) -> Body:
        return Body(
            self.blocks,
            self.presentation,
            self.statistics,
            self.beside,
            self.stars,
            self.level,
        )

    def _estimate_name(self, name: str) -> str:
        return self.blocks[name][0].ratio or self.plain_estimate_name(name)

    def plain_estimate_name(self, name: str) -> str:
        if self.scales[name].marginal_effects:
            return "Marginal effect"
        return "Standardised" if self.scales[name].standardize else "Estimate"

    def _across(self, stub: str, texts: Iterable[str]) -> Row:
        cells = (Cell(text, span=self._body.unit) for text in texts)
        return Row([Cell(self.presentation.style.word(stub)), *cells])

    def _header(self) -> list[Row]:
        presentation, body, word = self.presentation, self._body, self.presentation.style.word
        rows = []
        if list(self.fits) != ["(1)"] or not self.beside:
            cells = (model_cell(name, fit, body.unit) for name, fit in self.fits.items())
            rows = [
                Row([BLANK, *cells]),
                self._across("Response", map(presentation.labels.response, self.fits.values())),
            ]
        kinds = [self._estimate_name(name) for name in self.fits]
        if self.beside:
            titles = [Cell(word("Term"))]
            for (name, fit), kind in zip(self.fits.items(), kinds, strict=True):
                titles.append(Cell(word(kind)) if rows else model_cell(word(kind), fit))
                titles += [
                    Cell(word(body.statistic_name(s, self.blocks[name]))) for s in self.statistics
                ]
            rows.append(Row(titles))
        elif set(kinds) != {"Estimate"}:
            rows.append(self._across("", (k.replace("Estimate", "Coefficient") for k in kinds)))
        return rows

    def _spanners(self) -> list[Row]:
        titles = {}
        for title, members in self.column_groups.items():
            names = [members] if isinstance(members, str) else [str(name) for name in members]
            for name in names:
                if name not in self.fits:
                    raise unknown("model in column_groups", name, self.fits)
                titles[name] = as_text(title)
        runs = groupby(titles.get(name, "") for name in self.fits)
        cells = [Cell(title, span=len(list(run)) * self._body.unit) for title, run in runs]
        return [Row([BLANK, *cells])] if titles else []

    def _numbers(self, stub: Cell, cells: Iterable[Cell]) -> Row:
        unit = self._body.unit
        return Row([stub, *(cells if unit == 1 else (cell._replace(span=unit) for cell in cells))])

    def _own_row(self, title: str, given: Mapping[str, Any]) -> Row:
        values = [given.get(name) for name in self.fits]
        present = [value for value in values if value is not None]
        if not all(isinstance(value, Real) and not isinstance(value, bool) for value in present):
            words = ({True: "Yes", False: "No"}[v] if isinstance(v, bool) else v for v in values)
            return self._across(title, ("" if word is None else as_text(word) for word in words))
        cells = iter(self.presentation.numbers.as_given([float(value) for value in present]))
        return self._numbers(
            Cell(title), (BLANK if value is None else next(cells) for value in values)
        )

    def _description(self, named_above: bool) -> list[Row]:
        fits, labels = self.fits.values(), self.presentation.labels
        rows = []
        for title, term, models in self.arranged[1]:
            names = [labels.variable(factor) for factor in term.factors]
            stub = spans(" × ".join(names) if len(names) != 1 else names[0], " fixed effects")
            rows.append(
                self._across(
                    as_text(title or stub),
                    ("Yes" if name in models else "No" for name in self.fits),
                )
            )
        rows += [self._own_row(title, given) for title, given in self.own_rows.items()]
        if not self.describes:
            return rows
        if not named_above:
            rows.append(self._across("Response", map(labels.response, fits)))
        rows.append(self._across("Estimator", (fit.estimator for fit in fits)))
        return [*rows, self._across("Standard errors", (fit.errors.label for fit in fits))]

    def _fit_rows(self) -> tuple[list[Row], list[str]]:
        fits, notes = self.fits, []
        compared = [metric.label for metric in self.metrics if metric.compares == "likelihood"]
        if len(fits) > 1 and compared:
            sets = Comparability(fits, transforms=False)
            notes += [SCALE_COUNTED] * sets.counts_scale
            fits = sets.fits
            for apart, main, reason in sets.apart():
                judged = [
                    n
                    for n in apart
                    if any(not m.unmet(fits[n]) for m in self.metrics if m.label in compared)
                ]
                if judged:
                    notes.append(
                        f"{model_names(judged, start=True)} cannot be compared with "
                        f"{model_names(main)} on {listed(compared)}: {for_each(judged, reason)}."
                    )
                    notes += advice(reason)
        measured = {
            name: measure(fit, [m for m in self.metrics if self.metrics_asked or not m.unmet(fit)])
            for name, fit in fits.items()
        }
        rows = []
        for metric in self.metrics:
            values = [found.values.get(metric.key, float("nan")) for found in measured.values()]
            if self.metrics_asked or has_value(values):
                cells = self.presentation.numbers.cells(values, metric.form)
                rows.append(self._numbers(self.presentation.metric(metric, fits.values()), cells))
        own = {name: on_metrics(fit, measured[name]) for name, fit in fits.items()}
        return rows, notes + variants(self.metrics, fits) + attributed(own)

    def _scale_notes(self, name: str) -> Iterator[str]:
        scale, estimates = self.scales[name], self._estimates[name]
        if scale.marginal_effects:
            yield (
                "Average marginal effects on the response: derivatives, or for factors and 0/1 "
                "variables the change from the reference. Standard errors are by the delta method."
            )
        if "std_error" in self.statistics and any(block.ratio for block in estimates.blocks):
            yield "Standard errors of ratios are by the delta method; tests are of the log ratio."
        if scale.standardize:
            scored = "response and the " if scales_response(self.fits[name]) else ""
            yield f"Estimates are for z-scores of the {scored}numeric predictors."
        if estimates.refitted:
            yield (
                "That is another model, as this one lacks an intercept or a lower-order term; the "
                "fit statistics are the original's."
            )

    def build(self) -> Tabular:
        panels, header = self.arranged[0], self._header()
        among_ratios = any(panel.ratios for panel in panels)
        fit_rows, fit_notes = self._fit_rows()
        bodies = [self._body.panel(panel, among_ratios) for panel in panels]
        bodies += filter(None, [self._description(len(header) > 1) + fit_rows])
        notes = [
            *self._body.legend(),
            *attributed({n: self._scale_notes(n) for n in self.fits}),
            *fit_notes,
            *self.notes,
        ]
        return Tabular(
            header, bodies, self.caption, notes, self._spanners(), self.label, unit=self._body.unit
        )
