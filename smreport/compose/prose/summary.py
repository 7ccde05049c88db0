"""A report's summary: one account of its models, from the ranking to the effects and the fit."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress

from smreport.compose.prose.effects import effect_sentences
from smreport.compose.prose.fit import Narrator
from smreport.compose.regression_table.arrangement import Pattern, matches, term_names
from smreport.compose.wording.corrections import correction_sentences
from smreport.compose.wording.names import model_names
from smreport.document.text import Advice
from smreport.errors import SmreportError, unknown
from smreport.findings.coefficients import is_indicator
from smreport.findings.effects import Effect, effects_of
from smreport.findings.fit_summary import summarise
from smreport.formula.terms import Column
from smreport.likelihoods.instruments import Instruments
from smreport.metrics.increments import fixed_effects
from smreport.model.fit import Fit


def _slopes(fit: Fit) -> list[Column]:
    """Return a model's columns without the intercept, in the formula's order."""
    slopes = [column for column in fit.terms.columns if column.factors]
    return sorted(slopes, key=lambda column: column.position)


def _factor_codes(fit: Fit, names: Sequence[str]) -> list[str]:
    """Return the codes of the factors that these names of variables or terms stand for."""
    variables = fit.terms.variables
    codes = []
    for name in names:
        for column in _slopes(fit):
            in_column = [factor.code for factor in column.factors]
            from_variable = [code for code in in_column if name in variables[code]]
            if from_variable:
                codes += from_variable
            elif name in term_names(column):
                codes += in_column
    return list(dict.fromkeys(codes))


def _variables_of(fit: Fit, column: Column) -> list[str]:
    """Return the variables in a column. A factor that uses none is named by its code."""
    names: list[str] = []
    for factor in column.factors:
        names += fit.terms.variables[factor.code] or [factor.code]
    return names


def _how_tested(effects: Iterable[Effect]) -> list[str]:
    """Name any correction behind the intervals, or say why there are none."""
    return correction_sentences((effect.method for effect in effects), "Intervals")


@dataclass(frozen=True)
class SummaryWriter:
    """Writes the paragraphs of a summary on the effects in focus and on a model's fit."""

    fits: Mapping[str, Fit]
    narrator: Narrator
    focus: Sequence[str] | None  # the variables or terms whose effects the user wants stated
    declared: Sequence[Pattern]  # the terms that the user calls fixed effects
    level: float  # of the confidence intervals

    def effects(self, names: Sequence[str]) -> list[str]:
        """Return a paragraph on these models' effects, and advice on any that cannot be stated."""
        effects_by_model: dict[str | None, list[Effect]] = {}
        advice = []
        for name in names:
            fit = self.fits[name]
            codes = _factor_codes(fit, self._in_focus)
            if not codes or not fit.flaws.converged:
                continue
            try:
                effects_by_model[self._shown_name(name)] = effects_of(fit, codes, self.level)
            except SmreportError as error:
                advice.append(Advice(f"No effect is stated for {model_names([name])}. {error}"))
        sentences = list(effect_sentences(effects_by_model, self.level, self.narrator.presentation))
        if sentences:
            sentences += _how_tested(chain.from_iterable(effects_by_model.values()))
        return [" ".join(sentences), *advice]

    def fit(self, name: str) -> str:
        """Return a paragraph on how well one model fits."""
        fit = self.fits[name]
        summary = summarise(fit, self._fixed_effects(fit))
        return " ".join(self.narrator.in_sample(fit, summary, self._shown_name(name)))

    def _shown_name(self, name: str) -> str | None:
        """Return a model's name, or None if it is the only model and so needs none."""
        return name if len(self.fits) > 1 else None

    def _fixed_effects(self, fit: Fit) -> list[str]:
        """Return the formula terms that count as fixed effects. No term in focus does."""
        declared_terms = set()
        for column in _slopes(fit):
            is_declared = any(matches(column, pattern) for pattern in self.declared)
            if is_declared and is_indicator(fit, column):
                declared_terms.add(column.term_name)
        return fixed_effects(fit, declared_terms, _factor_codes(fit, self.focus or ()))

    @cached_property
    def _in_focus(self) -> Sequence[str]:
        """Return the variables or terms whose effects are stated. An unknown one is an error."""
        if self.focus is None:
            return self._default_focus()
        for name in self.focus:
            if not any(_factor_codes(fit, [name]) for fit in self.fits.values()):
                raise unknown("focus term", name, self._term_names())
        return self.focus

    def _term_names(self) -> list[str]:
        """Return every name by which a term of any of the models can be asked for."""
        names = set[str]()
        for fit in self.fits.values():
            for column in _slopes(fit):
                names.update(term_names(column))
        return sorted(names)

    def _default_focus(self) -> list[str]:
        """Return the variables of the first instrumented term, or else of the first term."""
        instrumented_first = sorted(self.fits.values(), key=lambda fit: not fit.find(Instruments))
        for fit in instrumented_first:
            if instruments := fit.find(Instruments):
                columns = list(compress(instruments.terms, instruments.endogenous))
            else:
                columns = _slopes(fit)
            absorbed = self._fixed_effects(fit)
            for column in columns:
                if column.factors and column.term_name not in absorbed:
                    return _variables_of(fit, column)
        return []
