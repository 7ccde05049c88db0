"""The coefficient rows of a regression table."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from smreport.compose.arrangement import EquationLines, TermLine
from smreport.compose.notes import SEPARATED
from smreport.compose.presentation import Presentation, heading
from smreport.document.parts import BLANK, Cell, Row
from smreport.document.text import Italic, Keyed, join, spans
from smreport.errors import listed
from smreport.inference.estimates import Block, Estimate

STATISTICS = {
    **{name: name for name in ("std_error", "statistic", "p_value", "interval")},
    **{"se": "std_error", "t": "statistic", "z": "statistic", "p": "p_value", "ci": "interval"},
    "conf_int": "interval",
}


@dataclass(frozen=True)
class Body:
    models: Mapping[str, Sequence[Block]]
    presentation: Presentation
    statistics: tuple[str, ...]
    beside: bool
    stars: tuple[float, ...]
    level: float

    @property
    def unit(self) -> int:
        return 1 + len(self.statistics) * self.beside

    def statistic_name(self, statistic: str, blocks: Iterable[Block]) -> str:
        if statistic == "statistic":
            return " or ".join(sorted({"t" if block.uses_t else "z" for block in blocks}))
        percent = self.presentation.numbers.format("{:g}% CI", 100 * self.level)
        return {"std_error": "SE", "p_value": "p", "interval": percent}[statistic]

    def _cells(self, e: Estimate, tested: bool) -> list[Cell]:
        """The estimate's cell, and then each statistic's. Its uncertainty sets the decimals."""
        numbers = self.presentation.numbers
        if e.aliased or e.diverging:
            verdict = Cell("not identified") if e.aliased else Cell("not finite", mark=SEPARATED)
            return [verdict] + [BLANK] * len(self.statistics)
        spread = e.std_error if "std_error" in self.statistics else e.upper - e.lower
        limits = (e.lower, e.upper) if "interval" in self.statistics else None
        decimals = numbers.for_estimate(e.estimate, spread, limits, e.null)
        mark = "*" * sum(e.p_value < level for level in self.stars) if self.stars and tested else ""
        cells = [numbers.cell(e.estimate, numbers.text(e.estimate, decimals), mark)]
        for statistic in self.statistics:
            shown = not math.isnan(e.std_error) and (
                tested or statistic in ("std_error", "interval")
            )
            cells.append(self._statistic(e, statistic, decimals) if shown else BLANK)
        return cells

    def _statistic(self, e: Estimate, statistic: str, decimals: int) -> Cell:
        numbers = self.presentation.numbers
        if statistic == "interval":
            text = self.presentation.interval(
                numbers.text(e.lower, decimals), numbers.text(e.upper, decimals)
            )
            return Cell(text if self.beside or text[0] in "([" else f"({text})", e.estimate)
        value: float = getattr(e, statistic)
        if statistic == "p_value":
            text = numbers.p_value(value)
        else:
            needed = numbers.decimals(value) if value < 2 * 10.0**-decimals else 0
            places = max(decimals, needed) if statistic == "std_error" else min(numbers.digits, 2)
            text = numbers.text(value, places)
        if self.beside:
            return numbers.cell(value, text)
        rounded = statistic == self.statistics[0] or "interval" in self.statistics
        return numbers.cell(value, f"({text})" if rounded else f"[{text}]")

    def _rows(self, line: TermLine, stub: str, tested: bool, indent: bool) -> Iterator[Row]:
        absent = [BLANK] * (1 + len(self.statistics))
        found = [
            self._cells(line.estimates[name], tested) if name in line.estimates else absent
            for name in self.models
        ]
        if self.beside:
            yield Row([Cell(stub), *(cell for cells in found for cell in cells)], indent)
            return
        estimates, *others = zip(*found, strict=True)
        yield Row([Cell(stub), *estimates], indent)
        for cells in others:
            if any(cell.text for cell in cells):
                yield Row([BLANK, *cells], continues=True)

    def _reference(self, line: TermLine, level: str, panel: EquationLines) -> Row:
        cells = [Cell(level)]
        for name, blocks in self.models.items():
            ratio = panel.ratios and any(block.ratio for block in blocks)
            text = f"{1 if ratio else 0} [Reference]" if name in line.estimates else ""
            cells += [Cell(text), *[BLANK] * (self.unit - 1)]
        return Row(cells, indent=True)

    def panel(self, panel: EquationLines, among_ratios: bool) -> list[Row]:
        labels, style, tested = (
            self.presentation.labels,
            self.presentation.style,
            panel.role != "extras",
        )
        scale = listed(sorted(panel.ratios)).lower() or "coefficient"
        title = panel.title + f" ({scale}s)" * (among_ratios and panel.role == "other")
        if among_ratios and not tested:
            title = f"{title or 'Other parameters'} (not ratios)"
        rows = [heading(title)] if title else []
        for _, run in groupby(panel.lines, lambda line: line.group):
            lines = list(run)
            factors = lines[0].term.factors
            has_levels = len(factors) == 1 and factors[0].level is not None
            if has_levels:
                name, reference = labels.variable(factors[0]), factors[0].reference
                inline = reference is not None and not style.reference_rows
                rows.append(Row([Cell(spans(name, f" (ref. {reference})" if inline else ""))]))
                if reference is not None and not inline:
                    rows.append(self._reference(lines[0], reference, panel))
            for line in lines:
                own = (
                    [labels.get(e.term.name) for e in line.estimates.values()]
                    if labels.given
                    else []
                )
                stub = next((label for label in own if label is not None), None)
                if not factors:
                    stub = stub or style.word("Intercept")
                elif has_levels:
                    stub = stub or line.term.factors[0].level or ""
                rows += self._rows(line, stub or labels.term(line.term), tested, has_levels)
        return rows

    def legend(self) -> list[str]:
        """What stands beneath the estimates, and what the stars mean."""
        notes, numbers = [], self.presentation.numbers
        blocks = [block for own in self.models.values() for block in own]
        has_errors = any(e.std_error > 0 for block in blocks for e in block.estimates)
        if self.statistics and has_errors and not self.beside:
            names = {
                "std_error": "standard errors",
                "statistic": f"{self.statistic_name('statistic', blocks)} statistics",
                "p_value": "p-values",
                "interval": numbers.format("{:g}% confidence intervals", 100 * self.level),
            }
            if self.statistics == ("std_error",):
                notes.append("Standard errors are in parentheses.")
            else:
                notes.append(
                    f"Beneath the estimates are {listed(names[s] for s in self.statistics)}."
                )
        if self.stars:
            bare = 1 if "p" in numbers.bare else 0
            keys = [
                spans("*" * count, " ", Italic("p"), " < ", numbers.format("{:g}", level)[bare:])
                for count, level in enumerate(self.stars, 1)
            ]
            notes.append(Keyed(spans(join("; ", keys), ".")))
        return notes
