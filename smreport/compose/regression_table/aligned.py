"""The estimates that a regression table shows, lined up in rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from smreport.compose.regression_table.arrangement import (
    Arrangement,
    EquationLines,
    FixedEffect,
    TermLine,
    line_up,
    with_shared_references,
)
from smreport.compose.regression_table.grid import Grid
from smreport.compose.wording.presentation import Presentation
from smreport.compose.wording.ratios import ratio_name
from smreport.errors import OptionError
from smreport.estimates.multiplicity import adjusted
from smreport.findings.coefficients import (
    EquationEntries,
    ModelEntries,
    Scale,
    entries_of,
    is_indicator,
)
from smreport.findings.crude import Crude, crude
from smreport.formula.terms import Column
from smreport.model.fit import Fit

Arranged = tuple[list[EquationLines], list[FixedEffect]]


@dataclass(frozen=True)
class AlignedEstimates:
    """Models go by their keys in `grid`. `fits` and `scales` are of the user's own."""

    grid: Grid
    fits: Mapping[str, Fit]
    scales: Mapping[str, Scale]
    level: float
    arrangement: Arrangement
    presentation: Presentation
    p_adjust: str | None

    @cached_property
    def estimates(self) -> dict[str, ModelEntries]:
        return {k: entries_of(fit, self.scales[k], self.level) for k, fit in self.fits.items()}

    @cached_property
    def source(self) -> dict[str, str]:
        """For each model, itself; or for a crude one, the first that it is crude for."""
        places = self.grid.places
        first = {places[key].panel: key for key in reversed(list(self.fits))}
        return {key: key if key in self.fits else first[own.panel] for key, own in places.items()}

    def fit(self, key: str) -> Fit:
        return self.fits[self.source[key]]

    def _with_levels(self, key: str, blocks: list[EquationEntries]) -> list[EquationEntries]:
        labels = self.presentation.labels

        def labelled(term: Column) -> Column:
            for factor in filter(labels.names_both_values, term.factors):
                if len(term.factors) == 1 and not is_indicator(self.fit(key), term):
                    raise OptionError(
                        f"levels names 0 and 1 for {factor.code!r}, but it has other values too. "
                        "Make it a factor in the formula, or leave it out of levels."
                    )
            return labels.with_levels(term)

        if not labels.levels:
            return blocks
        return [
            replace(block, entries=[e._replace(term=labelled(e.term)) for e in block.entries])
            for block in blocks
        ]

    def _arrange(self, blocks: Mapping[str, list[EquationEntries]]) -> Arranged:
        labels = self.presentation.labels
        equations = line_up(blocks, labels)
        for line in (line for own in equations for line in own.lines if labels.given):
            labels.term(line.term)  # a hidden term's label is not a mistyped one
        return self.arrangement.apply(equations, {key: self.fit(key) for key in blocks})

    @cached_property
    def _adjusted_blocks(self) -> dict[str, list[EquationEntries]]:
        found = with_shared_references({key: own.equations for key, own in self.estimates.items()})
        return {key: self._with_levels(key, blocks) for key, blocks in found.items()}

    @cached_property
    def crude(self) -> dict[str, Crude]:
        if not self.grid.has_crude:
            return {}
        lines = [line for own in self._arrange(self._adjusted_blocks)[0] for line in own.lines]
        shown, found = {e.term.name for line in lines for e in line.estimates.values()}, {}
        for _, (key, *others) in self.grid.panels:
            assert key
            fits = {other: self.fits[other] for other in others if other}
            found[key] = crude(fits, shown, self.scales[self.source[key]], self.level)
        return found

    @cached_property
    def blocks(self) -> dict[str, list[EquationEntries]]:
        alone = {key: self._with_levels(key, own.blocks) for key, own in self.crude.items()}
        return self._adjusted_blocks | alone

    def _hide_intercept(self, line: TermLine, effects: list[FixedEffect]) -> None:
        rule = self.presentation.style.hides_intercept
        line.estimates = {
            key: estimate
            for key, estimate in line.estimates.items()
            if not (rule == "as a ratio" and estimate.ratio)
            and not (rule == "under fixed effects" and any(key in own.columns for own in effects))
        }

    def _adjust(self, slopes: list[TermLine], method: str) -> None:
        for key in self.blocks:
            own = [(line, line.estimates[key]) for line in slopes if key in line.estimates]
            if tested := [(line, e) for line, e in own if e.p_value >= 0 and not e.diverging]:
                p_values = adjusted([e.p_value for _, e in tested], method)
                for (line, estimate), p_value in zip(tested, p_values, strict=True):
                    line.estimates[key] = estimate._replace(p_value=p_value)

    @cached_property
    def _arranged(self) -> Arranged:
        equations, effects = self._arrange(self.blocks)
        lines = [line for own in equations if own.role != "extras" for line in own.lines]
        slopes = [line for line in lines if line.term.factors]
        if slopes and not self.arrangement.names_intercept:
            for line in (line for line in lines if not line.term.factors):
                self._hide_intercept(line, effects)
        if self.p_adjust:
            self._adjust(slopes, self.p_adjust)
        return equations, effects

    @property
    def equations(self) -> list[EquationLines]:
        return self._arranged[0]

    @property
    def fixed_effects(self) -> list[FixedEffect]:
        return self._arranged[1]

    def plain_kind(self, key: str) -> str:
        scale = self.scales[self.source[key]]
        if scale.marginal_effects:
            return "Marginal effect"
        return "Standardised" if scale.standardize else "Estimate"

    def kind(self, key: str) -> str:
        """What a model's estimates are."""
        ratio = self.blocks[self.source[key]][0].ratio
        return ratio_name(ratio) if ratio else self.plain_kind(key)
