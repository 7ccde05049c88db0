"""The table of adjusted means."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from smreport.compose.tables import grid
from smreport.compose.wording.corrections import correction_notes
from smreport.compose.wording.notes import cautions, failures
from smreport.compose.wording.presentation import Frame, Presentation
from smreport.compose.wording.wald_tests import model_notes
from smreport.document.parts import BLANK, Cell, Row, TablePart
from smreport.document.text import spans
from smreport.findings.effect_scales import predicts_probabilities
from smreport.findings.means import AdjustedMean, AdjustedMeans


def mean_name(results: AdjustedMeans, presentation: Presentation) -> str:
    """Name what is predicted, to go before "of y": a mean, a probability or a quantile."""
    quantile = results.fit.observations.quantile
    if predicts_probabilities(results.fit):
        return "Probability"
    if quantile == 0.5:
        return "Median"
    return presentation.numbers.format("{:g} quantile", quantile) if quantile else "Mean"


@dataclass(frozen=True)
class MeansTable:
    """A row for each cell of the grid, with the variables that change slowest on the left."""

    results: AdjustedMeans
    presentation: Presentation

    def build(self, frame: Frame) -> TablePart:
        results = self.results
        stubs = self._stub_titles()
        titles = [mean_name(results, self.presentation), "SE"]
        titles.append(grid.interval_title(results.request.level, self.presentation))
        if self._has_counts:
            titles.insert(0, "Events/N")
        header = Row([*map(Cell, stubs), *self.presentation.words(*titles).cells])
        leading = grid.without_repeats([self._stubs(mean) for mean in results.means])
        rows = [
            Row([*cells, *self._numbers(mean)])
            for cells, mean in zip(leading, results.means, strict=True)
        ]
        notes = list(self._explanations()) if frame.auto_notes else []
        notes += grid.extrapolation_notes(results.extrapolations, self.presentation)
        notes += grid.held_term_notes([axis.variable for axis in results.axes], self.presentation)
        on_fit = cautions if frame.auto_notes else failures
        notes += on_fit(results.fit, self.presentation.labels)
        notes += correction_notes((mean.method for mean in results.means), "Intervals")
        prose = tuple(range(1, len(stubs)))
        return frame.around(TablePart([header], [rows], notes=notes, prose=prose, stubs=len(stubs)))

    @property
    def _has_counts(self) -> bool:
        return any(mean.events for mean in self.results.means)

    def _stub_titles(self) -> list[str]:
        axes = [*self.results.held, *self.results.named]
        titles = [grid.variable_label(axis.variable, self.presentation) for axis in axes]
        if self.results.means[0].outcome is not None:
            titles.insert(0, self.presentation.labels.response(self.results.fit))
        return titles or [""]

    def _stubs(self, mean: AdjustedMean) -> list[str]:
        texts = [grid.value_text(*pair, self.presentation) for pair in mean.cell.items()]
        if mean.outcome is not None:
            texts.insert(0, grid.outcome_text(self.results.fit, mean.outcome, self.presentation))
        return texts or ["Overall"]

    def _numbers(self, mean: AdjustedMean) -> list[Cell]:
        cells = []
        if self._has_counts:
            counts = [mean.events] if mean.events else []
            cells.append(grid.counts_cell(counts, self.presentation.numbers))
        if math.isnan(mean.estimate):
            return [*cells, Cell(grid.NOT_IDENTIFIED), BLANK, BLANK]
        values = mean.estimate, mean.std_error, mean.lower, mean.upper
        return [*cells, *grid.estimate_cells(values, mean.method, self.presentation)]

    def _explanations(self) -> Iterator[str]:
        results = self.results
        fit = results.fit
        yield from model_notes(fit, self.presentation)
        has_trials = fit.observations.trials is not None
        if fit.predicts_risks and fit.specification.event is None and not has_trials:
            yield spans("Probabilities are of ", self.presentation.labels.response(fit), " = 1.")
        yield from grid.averaging_notes(fit, balanced=results.request.balanced, of_response=True)
        yield from grid.grid_notes(results.axes, self.presentation)
        if results.interval_link:
            yield f"Intervals are from the {results.interval_link.name} scale."
        if self._has_counts:
            yield "Events/N are as observed, with no adjustment."
