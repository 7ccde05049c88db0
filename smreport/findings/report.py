"""What a report has to say: which models each section covers, and what was found about them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from smreport.comparison.measured import Compared
from smreport.comparison.ranking import Rankings
from smreport.diagnostics.catalogue import CheckResults, run_checks
from smreport.diagnostics.check import Diagnosed
from smreport.findings.evaluation import Evaluated, evaluate_in_sample, evaluated
from smreport.metrics import MetricChoice
from smreport.model.capabilities import Searched
from smreport.model.fit import Fit
from smreport.selection.search import Search
from smreport.validation.intervals import IntervalRequest
from smreport.validation.new_data import NewData
from smreport.validation.responses import OutOfSample, out_of_sample_accuracy
from smreport.validation.splits import FoldRequest

MOST_TABULATED = 15  # with more models than this, the table of coefficients has only a shortlist
SHORTLIST = 6
MOST_EFFECTS_STATED = 4
MOST_IN_DETAIL = 3  # models that are checked, given intervals, or have their fit put into words
DEFAULT_FOLDS = 10


@dataclass(frozen=True, kw_only=True)
class ReportFindings:
    """The findings of a report on some named fits.

    Each is computed when it is first read, so a section that is left out costs nothing.
    """

    fits: Mapping[str, Fit]
    searches: Mapping[str, Search]  # behind those fits that `select` chose
    metrics: MetricChoice
    criterion: str | None
    intervals: IntervalRequest | None
    folds: FoldRequest
    new_data: NewData | None

    @property
    def has_several_models(self) -> bool:
        return len(self.fits) > 1

    @property
    def has_model_chosen_by_search(self) -> bool:
        return any(fit.find(Searched) for fit in self.fits.values())

    @cached_property
    def compared(self) -> Compared:
        return Compared(self.fits, self.metrics, self.criterion)

    @property
    def rankings(self) -> Rankings:
        return self.compared.rankings

    def _leading(self, count: int) -> list[str]:
        """Name at most `count` models: all if they are few, and otherwise the best-ranked first."""
        if len(self.fits) <= count:
            return list(self.fits)
        rank = dict.fromkeys(self.fits, len(self.fits))  # a model that is not ranked goes last
        for ranking in self.rankings.ranked:
            for place, name in enumerate(ranking.order):
                rank[name] = place
        return sorted(self.fits, key=lambda name: rank[name])[:count]

    def _leading_in_given_order(self, count: int) -> list[str]:
        leading = self._leading(count)
        return [name for name in self.fits if name in leading]

    @property
    def models_with_effects_stated(self) -> list[str]:
        return self._leading_in_given_order(MOST_EFFECTS_STATED)

    @property
    def models_with_fit_described(self) -> list[str]:
        """Name the models whose fit is put into words: one for each response."""
        if not self.has_several_models:
            return list(self.fits)
        return self.rankings.representatives()[:MOST_IN_DETAIL]

    @property
    def tabulated(self) -> dict[str, Fit]:
        """Return the fits whose coefficients are shown."""
        if len(self.fits) <= MOST_TABULATED:
            return dict(self.fits)
        return {name: self.fits[name] for name in self._leading(SHORTLIST)}

    @cached_property
    def only_model_metrics(self) -> Evaluated:
        """Evaluate the model of a report that has just one."""
        (fit,) = self.fits.values()
        return evaluate_in_sample(fit, self.metrics, self.intervals)

    @cached_property
    def with_intervals(self) -> dict[str, Evaluated]:
        """Give the leading models' metrics intervals, in the units that they are compared in."""
        if self.intervals is None:
            return {}
        evaluations = {}
        for name in self._leading(MOST_IN_DETAIL):
            member = self.rankings.members[name]
            metrics = [
                metric
                for metric in self.compared.metrics
                if metric.resamples and not metric.unmet(member.fit)
            ]
            evaluations[name] = evaluated(member, metrics, self.intervals)
        return evaluations

    @cached_property
    def out_of_sample(self) -> OutOfSample:
        """Score the folds and the held-out rows. If neither was given, use the default folds."""
        request = self.folds
        if request.folds is None and self.new_data is None:
            request = replace(request, folds=DEFAULT_FOLDS)
        return out_of_sample_accuracy(self.rankings, request, self.new_data)

    @cached_property
    def diagnosed(self) -> dict[str, Diagnosed]:
        """Return the residuals of those leading models that have any."""
        names = self._leading_in_given_order(MOST_IN_DETAIL)
        return {name: Diagnosed.of(self.fits[name]) for name in names if self.fits[name].residuals}

    @cached_property
    def checks(self) -> dict[str, CheckResults]:
        return {name: run_checks(diagnosed) for name, diagnosed in self.diagnosed.items()}

    @property
    def models_with_diagnostic_plots(self) -> list[str]:
        """Name the checked models to plot: if they are ranked, only the best of each response."""
        checked = list(self.diagnosed)
        if not (self.has_several_models and self.rankings.ranked):
            return checked
        best = [name for name in self.rankings.representatives() if name in checked]
        return best or checked[:1]
