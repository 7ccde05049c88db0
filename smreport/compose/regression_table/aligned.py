"""The estimates that a regression table shows, lined up in rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from smreport.compose.regression_table.arrangement import Arrangement
from smreport.compose.regression_table.fixed_effects import (
    FixedEffect,
    fixed_effects,
    without_dummies,
)
from smreport.compose.regression_table.grid import Grid
from smreport.compose.regression_table.lines import EquationLines, TermLine, line_up
from smreport.compose.wording.presentation import Presentation
from smreport.compose.wording.ratios import ratio_name
from smreport.errors import OptionError
from smreport.findings.coefficients import (
    Entry,
    EquationEntries,
    ModelEntries,
    Scale,
    entries_of,
    is_indicator,
)
from smreport.findings.crude import Crude, crude
from smreport.findings.multiplicity import Families, with_adjusted_p_values
from smreport.formula.terms import Column
from smreport.model.fit import Fit


class _Arranged(NamedTuple):
    equations: list[EquationLines]
    fixed_effects: list[FixedEffect]
    families: Families | None = None


@dataclass(frozen=True)
class AlignedEstimates:
    """Every model's estimates, on the lines that the table shows.

    Models go by their keys in `grid`. `fits` and `scales` have only the user's models, and so no
    crude column.
    """

    grid: Grid
    fits: Mapping[str, Fit]
    scales: Mapping[str, Scale]
    level: float
    arrangement: Arrangement
    presentation: Presentation
    p_adjust: str | None

    @cached_property
    def estimates(self) -> dict[str, ModelEntries]:
        """All the entries of each of the user's models, shown or not."""
        return {
            key: entries_of(fit, self.scales[key], self.level) for key, fit in self.fits.items()
        }

    @cached_property
    def source(self) -> dict[str, str]:
        """For each key, the user's model behind it: a crude column has its panel's first."""
        first_in_panel: dict[str, str] = {}
        for key in self.fits:
            first_in_panel.setdefault(self.grid.places[key].panel, key)
        return {
            key: key if key in self.fits else first_in_panel[place.panel]
            for key, place in self.grid.places.items()
        }

    def fit(self, key: str) -> Fit:
        """Return the user's model behind a key."""
        return self.fits[self.source[key]]

    def _term_with_levels(self, key: str, term: Column) -> Column:
        labels = self.presentation.labels
        is_shown_as_factor = len(term.factors) == 1 and labels.names_both_values(term.factors[0])
        if is_shown_as_factor and not is_indicator(self.fit(key), term):
            raise OptionError(
                f"levels names 0 and 1 for {term.factors[0].code!r}, but it has other values too. "
                "Make it a factor in the formula, or leave it out of levels."
            )
        return labels.with_levels(term)

    def _with_levels(self, key: str, equations: list[EquationEntries]) -> list[EquationEntries]:
        """Give a model's levels the user's labels."""
        if not self.presentation.labels.levels:
            return equations
        labelled = []
        for equation in equations:
            entries = [
                entry._replace(term=self._term_with_levels(key, entry.term))
                for entry in equation.entries
            ]
            labelled.append(replace(equation, entries=entries))
        return labelled

    def _arrange(self, models: Mapping[str, list[EquationEntries]]) -> _Arranged:
        """Line the models up, and apply keep, drop, order and fixed_effects."""
        labels = self.presentation.labels
        terms = {
            key: [entry.term for equation in equations for entry in equation.entries]
            for key, equations in models.items()
        }
        all_terms = [term for model_terms in terms.values() for term in model_terms]
        if labels.given:
            for term in all_terms:
                labels.term(term)  # so that a hidden term's label is not taken for a mistyped one
        self.arrangement.check(all_terms)
        effects = fixed_effects(self.arrangement, terms, {key: self.fit(key) for key in models})
        equations = without_dummies(line_up(models, labels), effects, self.arrangement)
        return _Arranged(self.arrangement.apply(equations), effects)

    @cached_property
    def _entries_of_fits(self) -> dict[str, list[EquationEntries]]:
        return {
            key: self._with_levels(key, model.equations) for key, model in self.estimates.items()
        }

    @cached_property
    def crude(self) -> dict[str, Crude]:
        """Each panel's crude estimates, of only the variables that are shown."""
        if not self.grid.has_crude:
            return {}
        shown = set[str]()
        for equation in self._arrange(self._entries_of_fits).equations:
            for line in equation.lines:
                shown.update(entry.term.name for entry in line.estimates.values())
        columns = {}
        for panel in self.grid.panels:
            crude_key, *keys = panel.keys
            fits = {key: self.fits[key] for key in keys}
            scale = self.scales[self.source[crude_key]]
            columns[crude_key] = crude(fits, shown, scale, self.level)
        return columns

    @cached_property
    def entries(self) -> dict[str, list[EquationEntries]]:
        """Every column's entries, the crude ones too, with their levels labelled."""
        crude_entries = {
            key: self._with_levels(key, column.equations) for key, column in self.crude.items()
        }
        return self._entries_of_fits | crude_entries

    def _hides_intercept(self, key: str, intercept: Entry, effects: Sequence[FixedEffect]) -> bool:
        match self.presentation.style.hides_intercept:
            case "as a ratio":
                return bool(intercept.ratio)
            case "under fixed effects":
                return any(key in effect.columns for effect in effects)
        return False

    def _adjust_p_values(self, slopes: Sequence[TermLine], method: str) -> Families:
        """Put adjusted p-values on the lines, and return how the tests were grouped."""
        lines = {key: [line for line in slopes if key in line.estimates] for key in self.entries}
        unadjusted = {key: [line.estimates[key] for line in lines[key]] for key in lines}
        entries, families = with_adjusted_p_values(unadjusted, method, self.crude.keys())
        for key in lines:
            for line, entry in zip(lines[key], entries[key], strict=True):
                line.estimates[key] = entry
        return families

    @cached_property
    def _arranged(self) -> _Arranged:
        equations, effects, _ = self._arrange(self.entries)
        tested = [equation for equation in equations if equation.role != "extras"]
        lines = [line for equation in tested for line in equation.lines]
        slopes = [line for line in lines if line.term.factors]
        intercepts = [line for line in lines if not line.term.factors]
        if slopes and not self.arrangement.names_intercept:
            for line in intercepts:
                line.estimates = {
                    key: entry
                    for key, entry in line.estimates.items()
                    if not self._hides_intercept(key, entry, effects)
                }
        families = self._adjust_p_values(slopes, self.p_adjust) if self.p_adjust else None
        return _Arranged(equations, effects, families)

    @property
    def equations(self) -> list[EquationLines]:
        """The lines that are shown, in order."""
        return self._arranged.equations

    @property
    def fixed_effects(self) -> list[FixedEffect]:
        """The Yes/No rows."""
        return self._arranged.fixed_effects

    @property
    def families(self) -> Families | None:
        """The families within which the p-values are adjusted, if they are."""
        return self._arranged.families

    def shown(self, key: str) -> list[Entry]:
        """Return those of a model's entries that are on the lines."""
        lines = [line for equation in self.equations for line in equation.lines]
        return [line.estimates[key] for line in lines if key in line.estimates]

    @cached_property
    def has_basis(self) -> bool:
        """Whether a line stands for all the columns of a spline."""
        return any(entry.is_basis for key in self.entries for entry in self.shown(key))

    @property
    def has_joint_tests(self) -> bool:
        return self.has_basis or any(scale.joint for scale in self.scales.values())

    def plain_kind(self, key: str) -> str:
        """Name those of a model's estimates that are not ratios."""
        scale = self.scales[self.source[key]]
        if scale.marginal_effects:
            return "Marginal effect"
        return "Standardised" if scale.standardize else "Estimate"

    def kind(self, key: str) -> str:
        """Name the estimates of a model's first equation, as in "Odds ratio"."""
        ratio = self.entries[self.source[key]][0].ratio
        return ratio_name(ratio) if ratio else self.plain_kind(key)
