"""A report's summary: one account of its models, from the ranking to the effects and the fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

from smreport.compose.prose.effects import effect_sentences
from smreport.compose.prose.fit import Narrator
from smreport.compose.regression_table.arrangement import Pattern, matches, term_names
from smreport.compose.wording.names import model_names
from smreport.document.text import Advice
from smreport.errors import SmreportError, unknown
from smreport.estimates.coefficients import is_indicator
from smreport.findings.effects import Effect, effects_of
from smreport.findings.fit_summary import summarise
from smreport.formula.terms import Column
from smreport.likelihoods.instruments import Instruments
from smreport.metrics.increments import fixed_effects
from smreport.model import thresholds
from smreport.model.fit import Fit


def _columns(fit: Fit) -> list[Column]:
    slopes = (term for term in fit.terms.columns if term.factors)
    return sorted(slopes, key=lambda term: term.position)


@dataclass(frozen=True)
class SummaryWriter:
    """`declared` are what the user calls fixed effects."""

    fits: Mapping[str, Fit]
    narrator: Narrator
    focus: Sequence[str] | None
    declared: Sequence[Pattern]
    level: float

    def _named(self, fit: Fit, wanted: Sequence[str]) -> list[str]:
        """The codes of the factors that these variables or terms stand for."""
        codes, variables = [], fit.terms.variables
        for name in wanted:
            for term in _columns(fit):
                own = [f.code for f in term.factors if name in variables[f.code]]
                codes += own or [f.code for f in term.factors if name in term_names(term)]
        return list(dict.fromkeys(codes))

    def _absorbed(self, fit: Fit) -> list[str]:
        declared = {
            term.term_name
            for term in _columns(fit)
            if any(matches(term, pattern) for pattern in self.declared) and is_indicator(fit, term)
        }
        return fixed_effects(fit, declared, self._named(fit, self.focus or ()))

    @cached_property
    def _wanted(self) -> Sequence[str]:
        """By default, the variables of an instrumented term, or else of the first term."""
        fits = self.fits.values()
        if self.focus is not None:
            for name in self.focus:
                if not any(self._named(fit, [name]) for fit in fits):
                    known = {n for fit in fits for term in _columns(fit) for n in term_names(term)}
                    raise unknown("focus term", name, sorted(known))
            return self.focus
        for fit in sorted(fits, key=lambda fit: not fit.find(Instruments)):
            absorbed, stage = self._absorbed(fit), fit.find(Instruments)
            terms = compress(stage.terms, stage.endogenous) if stage else _columns(fit)
            if first := next((t for t in terms if t.factors and t.term_name not in absorbed), None):
                variables = fit.terms.variables
                return [name for f in first.factors for name in variables[f.code] or [f.code]]
        return ()

    def _name(self, name: str) -> str | None:
        return name if len(self.fits) > 1 else None

    def effects(self, names: Sequence[str]) -> list[str]:
        found: dict[str | None, list[Effect]] = {}
        advice = []
        for name in names:
            fit = self.fits[name]
            if (codes := self._named(fit, self._wanted)) and fit.flaws.converged:
                try:
                    found[self._name(name)] = effects_of(fit, codes, self.level)
                except SmreportError as error:
                    advice.append(Advice(f"No effect is stated for {model_names([name])}. {error}"))
        sentences = list(effect_sentences(found, self.level, self.narrator.presentation))
        units = min(self.fits[name].dependence.units for name in names)
        if (
            sentences
            and units < thresholds.FEW_CLUSTERS
            and any(
                self.fits[n].dependence.clusters and self.fits[n].errors.robust_to for n in names
            )
        ):
            sentences.append(
                f"With only {units:.0f} clusters, such intervals tend to be too narrow."
            )
        return [" ".join(sentences), *advice]

    def fit(self, name: str) -> str:
        fit = self.fits[name]
        return " ".join(
            self.narrator.in_sample(fit, summarise(fit, self._absorbed(fit)), self._name(name))
        )
