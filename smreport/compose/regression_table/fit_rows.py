"""The fit metrics of a regression table, and what there is to say about them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from smreport.comparison.comparability import Comparability
from smreport.compose.regression_table.aligned import AlignedEstimates
from smreport.compose.regression_table.grid import Panel
from smreport.compose.wording.names import model_names
from smreport.compose.wording.notes import ROUGH, advice, attributed, for_each, on_metrics
from smreport.compose.wording.presentation import SCALE_COUNTED, has_value, variants
from smreport.document.parts import BLANK, Cell
from smreport.document.text import Italic, join, spans
from smreport.errors import listed
from smreport.findings.steps import as_steps
from smreport.metrics import Metric, MetricChoice, choose, measure
from smreport.metrics.catalogue import Measured
from smreport.metrics.metric import GAUSSIAN
from smreport.model.capabilities import Absorbed, Increment
from smreport.model.fit import Fit

_STEP_METRICS = ("r2", "delta_r2", "delta_f", "n")
_SAME_FOR_CRUDE = ("n", "events", "n_groups", "mean_y")


@dataclass(frozen=True)
class FitRows:
    aligned: AlignedEstimates
    asked: MetricChoice
    stars: Sequence[float]

    @cached_property
    def _declared(self) -> dict[str, Fit]:
        """The fits, with the fixed effects that the user has named."""
        fits, effects = self.aligned.fits, self.aligned.fixed_effects
        names = {key: frozenset().union(*(e.columns.get(key, ()) for e in effects)) for key in fits}
        return {k: f.with_extra(Absorbed(names[k])) if effects else f for k, f in fits.items()}

    @cached_property
    def _chosen(self) -> list[Metric]:
        style, fits = self.aligned.presentation.style, list(self._declared.values())
        selection = style.metrics if self.asked is None else self.asked
        if selection is None and self.aligned.grid.is_stacked and all(map(GAUSSIAN.met, fits)):
            selection = _STEP_METRICS
        chosen = choose(selection, fits, brief=True)
        if selection is not None or style.usual_metrics is None:
            return chosen
        wanted = set(style.usual_metrics)
        within = [m for m in chosen if m.key == "r2_within" and m.key in wanted]
        if within and not any(map(within[0].unmet, fits)):
            wanted.discard("r2")
        return [metric for metric in chosen if metric.key in wanted]

    @cached_property
    def _peers(self) -> list[dict[str, Fit]]:
        """The models that a reader sets beside each other."""
        grid, fits = self.aligned.grid, self._declared
        keys = [list(fits)] if grid.is_stacked else [panel.models for panel in grid.panels]
        peers = [{key: fits[key] for key in own if key and key in fits} for own in keys]
        has_steps = any(metric.key in ("delta_r2", "delta_f") for metric in self._chosen)
        return list(map(as_steps, peers)) if has_steps else peers

    @cached_property
    def _comparable(self) -> list[Comparability]:
        compares = any(metric.compares == "likelihood" for metric in self._chosen)
        return [Comparability(f, transforms=False) for f in self._peers if compares and len(f) > 1]

    @cached_property
    def _fits(self) -> dict[str, Fit]:
        sets: list[Mapping[str, Fit]] = [*self._peers, *(own.fits for own in self._comparable)]
        return {key: fit for fits in sets for key, fit in fits.items()}

    @cached_property
    def _measured(self) -> dict[str, Measured]:
        is_asked = self.asked is not None
        return {
            key: measure(fit, [m for m in self._chosen if is_asked or not m.unmet(fit)])
            for key, fit in self._fits.items()
        }

    def _value(self, key: str, metric: Metric) -> float:
        return self._measured[self.aligned.source[key]].values.get(metric.key, math.nan)

    @cached_property
    def metrics(self) -> list[Metric]:
        return [
            metric
            for metric in self._chosen
            if self.asked is not None or has_value(self._value(key, metric) for key in self._fits)
        ]

    def title(self, metric: Metric) -> str:
        return self.aligned.presentation.metric(metric, self._fits.values()).text

    def cells(self, metric: Metric, panel: Panel) -> list[Cell]:
        shared = metric.key in _SAME_FOR_CRUDE
        keys = [key for key in panel.models if key and (shared or key in self._fits)]
        values = [self._value(key, metric) for key in keys]
        cells = dict(
            zip(keys, self.aligned.presentation.numbers.cells(values, metric.form), strict=True)
        )
        for key in keys if metric.key == "delta_f" else ():
            if step := self._fits[key].find(Increment):
                stars = sum(step.p_value < level for level in self.stars)
                cells[key] = cells[key]._replace(mark="*" * stars if step.reliable else ROUGH)
        return [cells.get(key or "", BLANK) for key in panel.models]

    def _apart(self, sets: Comparability) -> Iterator[str]:
        compared = [metric for metric in self._chosen if metric.compares == "likelihood"]
        yield from [SCALE_COUNTED] * sets.counts_scale
        for apart, main, reason in sets.apart():
            if judged := [k for k in apart if any(not m.unmet(sets.fits[k]) for m in compared)]:
                yield (
                    f"{model_names(judged, start=True)} cannot be compared with "
                    f"{model_names(main)} on {listed(metric.label for metric in compared)}: "
                    f"{for_each(judged, reason)}."
                )
                yield from advice(reason)

    def _step_tests(self) -> Iterator[str]:
        presentation, grid = self.aligned.presentation, self.aligned.grid
        numbers, word = presentation.numbers, presentation.style.word
        titles = {panel.models[0]: panel.title for panel in grid.panels if grid.is_stacked}
        tests = []
        for key, fit in self._fits.items():
            if (step := fit.find(Increment)) and step.p_value >= 0 and GAUSSIAN.met(fit):
                relation = f" {numbers.p_relation(step.p_value)}"
                statistic = numbers.one(step.statistic, "criterion")
                df_resid = f"{step.df_resid:.0f}".replace("inf", "∞")
                value = f"({step.df:g}, {df_resid}) = {statistic}, "
                name = titles.get(key, key)
                tests.append(spans(name, ", ", word("F"), value, Italic("p"), relation))
        if tests and any(metric.key == "delta_f" for metric in self.metrics):
            yield spans(word("ΔF"), " tests what each model adds: ", join("; ", tests), ".")

    def notes(self) -> list[str]:
        labels = self.aligned.presentation.labels
        own = {key: on_metrics(fit, self._measured[key], labels) for key, fit in self._fits.items()}
        return [
            *dict.fromkeys(note for sets in self._comparable for note in self._apart(sets)),
            *self._step_tests(),
            *variants(self._chosen, self._fits),
            *attributed(own),
        ]
