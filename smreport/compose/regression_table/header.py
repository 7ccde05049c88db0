"""The headings of a regression table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from smreport.compose.regression_table.about import About
from smreport.compose.regression_table.body import Body
from smreport.compose.regression_table.grid import Panel
from smreport.compose.wording.presentation import model_cell
from smreport.document.parts import Cell, Row
from smreport.document.text import as_text
from smreport.errors import OptionError, listed, unknown


@dataclass(frozen=True)
class Header:
    body: Body
    about: About | None
    column_groups: Mapping[str, Iterable[Any]]

    def _word(self, usual: str) -> str:
        return self.body.aligned.presentation.style.word(usual)

    @cached_property
    def _columns(self) -> list[list[str]]:
        """The keys of the models in each."""
        columns = zip(*(panel.models for panel in self.body.grid.panels), strict=True)
        return [[key for key in keys if key] for keys in columns]

    @cached_property
    def _responses(self) -> list[str] | None:
        """Each column's, unless one has different responses in different panels."""
        assert self.about
        columns = zip(*map(self.about.responses, self.body.grid.panels), strict=True)
        found = [list(dict.fromkeys(filter(None, own))) for own in columns]
        return [own[0] for own in found] if all(len(own) == 1 for own in found) else None

    def within(self, panel: Panel) -> list[Row]:
        """What could not be said above all the panels."""
        if not (self.about and self.about.shows_response) or self._responses:
            return []
        return [self.body.grid.merged(self._word("Response"), self.about.responses(panel))]

    def _groups(self) -> list[Row]:
        titles, columns = {}, self.body.grid.columns
        for title, members in self.column_groups.items():
            for name in [members] if isinstance(members, str) else map(str, members):
                if name not in columns:
                    raise unknown("model in column_groups", name, columns)
                titles[name] = as_text(title)
        return [self.body.grid.merged("", (titles.get(n, "") for n in columns))] if titles else []

    @cached_property
    def _response_row(self) -> Row | None:
        if self.about and self.about.shows_response and self._responses:
            return self.body.grid.merged(self._word("Response"), self._responses)
        return None

    @property
    def _response_spans(self) -> bool:
        return bool(self._response_row and any(c.span > 1 for c in self._response_row.cells))

    def spanners(self, more: int) -> list[Row]:
        """`more` columns follow the last model's."""
        if not (self._response_row and self._response_spans):
            return self._groups()
        *cells, last = self._response_row.cells
        response = Row([*cells, last._replace(span=last.span + more)])
        is_shared = len(cells) == self.body.grid.stubs
        return [response, *self._groups()] if is_shared else [*self._groups(), response]

    def _name(self, name: str, keys: Sequence[str]) -> Cell:
        aligned = self.body.aligned
        fits = [aligned.fits[key] for key in keys if key in aligned.fits]
        fits += [
            f for key in keys if key in aligned.crude for f in aligned.crude[key].fits.values()
        ]
        marks = dict.fromkeys(mark for fit in fits for mark in model_cell(name, fit).mark)
        return Cell(name, mark="".join(marks))

    def _kinds(self) -> list[str]:
        kinds = [dict.fromkeys(map(self.body.aligned.kind, keys)) for keys in self._columns]
        if mixed := next((own for own in kinds if len(own) > 1), None):
            raise OptionError(
                f"One column would mix {listed(map(repr, mixed))}. Put those models in separate "
                "columns, or show them on one scale."
            )
        return [next(iter(own)) for own in kinds]

    def rows(self, more: Sequence[Cell]) -> list[Row]:
        body, grid, kinds = self.body, self.body.grid, self._kinds()
        names = grid.columns
        is_lone = names[grid.has_crude :] == ["(1)"]
        if grid.has_crude:
            names = [self._word(names[0]), *([self._word("Adjusted")] if is_lone else names[1:])]
        rows = [grid.row("", map(self._name, names, self._columns, strict=False))]
        if self._response_row and not self._response_spans:
            rows.append(self._response_row)
        if not body.beside:
            numbers = [f"({number})" for number in range(1, len(names) + 1)]
            if len(names) > 1 and not any(map(str.__contains__, names, numbers, strict=False)):
                rows.append(grid.row("", map(Cell, numbers)))
            if set(kinds) != {"Estimate"}:
                texts = [kind.replace("Estimate", "Coefficient") for kind in kinds]
                rows.append(
                    grid.merged("", texts)
                    if len(set(texts)) == 1
                    else grid.row("", map(Cell, texts))
                )
            return rows
        if grid.is_stacked or (is_lone and not grid.has_crude):
            rows = rows[1:]
        titles = [Cell(self._word("Term")), *[Cell(self._word("Events/N"))] * (grid.stubs - 1)]
        for keys, kind in zip(self._columns, kinds, strict=True):
            titles.append(self._name(self._word(kind), [] if rows or grid.is_stacked else keys))
            titles += [Cell(self._word(body.statistic_name(s, keys))) for s in body.statistics]
        return [*rows, Row([*titles, *more])]
