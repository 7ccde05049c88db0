"""The fit metrics of a regression table, and what there is to say about them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from smreport.comparison.comparability import Comparability, have_different_nulls
from smreport.compose.regression_table.aligned import AlignedEstimates
from smreport.compose.regression_table.cells import stars_for
from smreport.compose.regression_table.grid import Panel
from smreport.compose.wording.corrections import mark
from smreport.compose.wording.names import model_names
from smreport.compose.wording.notes import (
    ROUGH,
    advice_on_comparing,
    attributed,
    for_each,
    on_metrics,
)
from smreport.compose.wording.presentation import (
    DIFFERENT_NULLS,
    SCALE_COUNTED,
    has_value,
    variants,
)
from smreport.document.parts import BLANK, Cell
from smreport.document.text import Italic, join, spans
from smreport.errors import listed
from smreport.estimates.wald import Method
from smreport.findings.steps import as_steps
from smreport.metrics import Metric, MetricChoice, choose, measure
from smreport.metrics.catalogue import Measured
from smreport.metrics.increments import Increment
from smreport.metrics.metric import GAUSSIAN
from smreport.metrics.null_test import OVERALL_TESTS, corrected_overall_test
from smreport.model.capabilities import Absorbed
from smreport.model.fit import Fit

_STEP_METRICS = ("r2", "delta_r2", "delta_f", "n")
_SAME_FOR_CRUDE = ("n", "events", "n_groups", "mean_y")


@dataclass(frozen=True)
class FitRows:
    """The rows of metrics. `asked` is the user's choice of them, if they made one."""

    aligned: AlignedEstimates
    asked: MetricChoice
    stars: Sequence[float]

    @cached_property
    def _fits_with_effects(self) -> dict[str, Fit]:
        """The fits, each told which of its columns the table treats as fixed effects."""
        effects = self.aligned.fixed_effects
        if not effects:
            return dict(self.aligned.fits)
        fits = {}
        for key, fit in self.aligned.fits.items():
            names = frozenset(name for effect in effects for name in effect.columns.get(key, ()))
            fits[key] = fit.with_extra(Absorbed(names))
        return fits

    @cached_property
    def _chosen(self) -> list[Metric]:
        """The user's metrics, or else the style's, or else those that suit the models."""
        style = self.aligned.presentation.style
        fits = list(self._fits_with_effects.values())
        selection = style.metrics if self.asked is None else self.asked
        if selection is None and self.aligned.grid.is_stacked and all(map(GAUSSIAN.met, fits)):
            selection = _STEP_METRICS
        metrics = choose(selection, fits, brief=True)
        if selection is not None or style.usual_metrics is None:
            return metrics
        usual = {metric.key: metric for metric in metrics if metric.key in style.usual_metrics}
        if "r2_within" in usual and not any(map(usual["r2_within"].unmet, fits)):
            usual.pop("r2", None)
        return list(usual.values())

    @cached_property
    def _likelihood_metrics(self) -> list[Metric]:
        return [metric for metric in self._chosen if metric.compares == "likelihood"]

    @cached_property
    def _peer_groups(self) -> list[dict[str, Fit]]:
        """The models that a reader sets beside each other: a panel's, or all the steps."""
        fits = self._fits_with_effects
        if self.aligned.grid.is_stacked:
            groups = [fits]
        else:
            panels = self.aligned.grid.panels
            groups = [{key: fits[key] for key in panel.keys if key in fits} for panel in panels]
        if any(metric.key in ("delta_r2", "delta_f") for metric in self._chosen):
            return [as_steps(group) for group in groups]
        return groups

    @cached_property
    def _comparabilities(self) -> list[Comparability]:
        """Which likelihoods can be compared within each group, if a row invites that."""
        return self._all_comparabilities if self._likelihood_metrics else []

    @cached_property
    def _all_comparabilities(self) -> list[Comparability]:
        groups = [group for group in self._peer_groups if len(group) > 1]
        return [Comparability(group, transforms=False) for group in groups]

    @cached_property
    def _bic_prime_misleads(self) -> bool:
        """Whether BIC′ is chosen for rival models that do not share an intercept-only model."""
        if not any(metric.key == "bic_prime" for metric in self._chosen):
            return False
        sets = [members for each in self._all_comparabilities for members in each.sets]
        return any(map(have_different_nulls, sets))

    @cached_property
    def _fits(self) -> dict[str, Fit]:
        """The fits as they are measured: as steps, and with parameters counted alike."""
        fits: dict[str, Fit] = {}
        for group in self._peer_groups:
            fits.update(group)
        for comparability in self._comparabilities:
            fits.update(comparability.fits)
        return fits

    @cached_property
    def _measured(self) -> dict[str, Measured]:
        measured = {}
        for key, fit in self._fits.items():
            metrics = self._chosen
            if self.asked is None:  # so that no note explains a metric that nobody asked for
                metrics = [metric for metric in metrics if not metric.unmet(fit)]
            measured[key] = measure(fit, metrics)
        return measured

    def _value(self, key: str, metric: Metric) -> float:
        return self._measured[self.aligned.source[key]].values.get(metric.key, math.nan)

    @cached_property
    def metrics(self) -> list[Metric]:
        """The metrics that get rows: all that were asked for, or else those that a model has."""
        if self.asked is not None:
            return self._chosen
        metrics = self._chosen
        if self._bic_prime_misleads:
            metrics = [metric for metric in metrics if metric.key != "bic_prime"]
        return [
            metric
            for metric in metrics
            if has_value(self._value(key, metric) for key in self._fits)
        ]

    def title(self, metric: Metric) -> str:
        return self.aligned.presentation.metric(metric, self._fits.values()).text

    def cells(self, metric: Metric, panel: Panel) -> list[Cell]:
        """Return a metric's cell in each of a panel's columns."""
        keys = panel.keys
        if metric.key not in _SAME_FOR_CRUDE:
            keys = [key for key in keys if key in self._fits]
        values = {key: self._value(key, metric) for key in keys}
        cells = self.aligned.presentation.cells_by_model(values, metric.form)
        if metric.key == "delta_f":
            for key in keys:
                if step := self._fits[key].find(Increment):
                    is_rough = not (step.reliable or step.method.is_withheld)
                    stars = stars_for(step.p_value, self.stars)
                    marks = ROUGH if is_rough else stars
                    cells[key] = cells[key]._replace(mark=marks + mark(step.method))
        return panel.across(cells, BLANK)

    @property
    def methods(self) -> set[Method]:
        """The methods behind the steps' F tests, if those are shown."""
        if not any(metric.key == "delta_f" for metric in self.metrics):
            return set()
        steps = [fit.find(Increment) for fit in self._fits.values()]
        return {step.method for step in steps if step}

    @property
    def has_corrected_test(self) -> bool:
        """Whether a step's test or an overall test is shown, and is not the fit's own."""
        for key, fit in self._fits.items():
            values = self._measured[key].values
            is_shown = any(values.get(name, math.nan) >= 0 for name in OVERALL_TESTS)
            if is_shown and corrected_overall_test(fit):
                return True
        return any(method.is_correction for method in self.methods)

    def _comparability_notes(self, comparability: Comparability) -> Iterator[str]:
        """Yield the notes on which models' likelihoods cannot be compared, and why."""
        metrics = self._likelihood_metrics

        def has_any_metric(key: str) -> bool:
            return any(not metric.unmet(comparability.fits[key]) for metric in metrics)

        if comparability.counts_scale:
            yield SCALE_COUNTED
        for apart, main, reason in comparability.apart():
            keys = list(filter(has_any_metric, apart))
            if keys:
                yield (
                    f"{model_names(keys, start=True)} cannot be compared with "
                    f"{model_names(main)} on {listed(metric.label for metric in metrics)}: "
                    f"{for_each(keys, reason)}."
                )
                yield from advice_on_comparing(reason, self.aligned.fits.values())

    def _step_test(self, name: str, step: Increment) -> str:
        """Write one step's test, as in: Step 2, F(1, 48) = 5.21, p = .027."""
        presentation = self.aligned.presentation
        df_resid = "∞" if math.isinf(step.df_resid) else f"{round(step.df_resid, 1):.10g}"
        statistic = presentation.numbers.one(step.statistic, "criterion")
        return spans(
            name,
            ", ",
            presentation.style.word("F"),
            f"({step.df:g}, {df_resid}) = {statistic}, ",
            Italic("p"),
            f" {presentation.numbers.p_relation(step.p_value)}",
        )

    def _step_notes(self) -> Iterator[str]:
        """Yield the note that gives each ΔF its degrees of freedom and p-value."""
        if not any(metric.key == "delta_f" for metric in self.metrics):
            return
        grid = self.aligned.grid
        titles = {panel.keys[0]: panel.title for panel in grid.panels} if grid.is_stacked else {}
        tests = []
        for key, fit in self._fits.items():
            step = fit.find(Increment)
            if step and step.p_value >= 0 and GAUSSIAN.met(fit):
                tests.append(self._step_test(titles.get(key, key), step))
        if tests:
            delta_f = self.aligned.presentation.style.word("ΔF")
            yield spans(delta_f, " tests what each model adds: ", join("; ", tests), ".")

    def notes(self) -> list[str]:
        """Return the notes on the metrics, and each fit's cautions."""
        labels = self.aligned.presentation.labels
        on_comparing = [
            note for each in self._comparabilities for note in self._comparability_notes(each)
        ]
        if self.asked is not None and self._bic_prime_misleads:
            on_comparing.append(DIFFERENT_NULLS)
        on_each_model = {
            key: on_metrics(fit, self._measured[key], labels) for key, fit in self._fits.items()
        }
        return [
            *dict.fromkeys(on_comparing),
            *self._step_notes(),
            *variants(self._chosen, self._fits),
            *attributed(on_each_model),
        ]
