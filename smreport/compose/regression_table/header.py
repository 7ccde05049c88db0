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
    """Heads the columns with their responses, groups, models' names and kinds of estimate."""

    body: Body
    about: About | None
    column_groups: Mapping[str, Iterable[Any]]

    def _word(self, usual: str) -> str:
        return self.body.presentation.style.word(usual)

    @cached_property
    def _keys_by_column(self) -> list[list[str]]:
        """The keys of the models in each column, from the top panel down."""
        columns = zip(*(panel.models for panel in self.body.grid.panels), strict=True)
        return [[key for key in keys if key] for keys in columns]

    @cached_property
    def _response_row(self) -> Row | None:
        """The row of responses, unless it is unwanted or a column's differs between panels."""
        if not (self.about and self.about.shows_response):
            return None
        responses = []
        for column in zip(*map(self.about.responses, self.body.grid.panels), strict=True):
            distinct = {response for response in column if response}
            if len(distinct) != 1:
                return None
            responses.append(distinct.pop())
        return self.body.grid.merged_row(self._word("Response"), responses)

    @property
    def _response_spans_columns(self) -> bool:
        row = self._response_row
        return row is not None and any(cell.span > 1 for cell in row.cells)

    def within(self, panel: Panel) -> list[Row]:
        """Return a panel's row of responses, if they could not go above all the panels."""
        if not (self.about and self.about.shows_response) or self._response_row:
            return []
        return [self.body.grid.merged_row(self._word("Response"), self.about.responses(panel))]

    def _group_rows(self) -> list[Row]:
        """Return the row of the user's column groups, if there are any."""
        columns = self.body.grid.columns
        titles = {}
        for title, members in self.column_groups.items():
            names = [members] if isinstance(members, str) else map(str, members)
            for name in names:
                if name not in columns:
                    raise unknown("model in column_groups", name, columns)
                titles[name] = as_text(title)
        if not titles:
            return []
        return [self.body.grid.merged_row("", [titles.get(name, "") for name in columns])]

    def spanners(self, extra_columns: int) -> list[Row]:
        """Return the headings that span columns. `extra_columns` follow the last model's."""
        groups = self._group_rows()
        if self._response_row is None or not self._response_spans_columns:
            return groups
        *cells, last = self._response_row.cells
        responses = Row([*cells, last._replace(span=last.span + extra_columns)])
        has_one_response = len(cells) == self.body.grid.stubs
        return [responses, *groups] if has_one_response else [*groups, responses]

    def _marked(self, text: str, keys: Sequence[str]) -> Cell:
        """Return a heading, with the marks of any of these models that failed."""
        aligned = self.body.aligned
        fits = [aligned.fits[key] for key in keys if key in aligned.fits]
        for key in keys:
            if key in aligned.crude:
                fits += aligned.crude[key].fits.values()
        marks = dict.fromkeys(mark for fit in fits for mark in model_cell(text, fit).mark)
        return Cell(text, mark="".join(marks))

    @cached_property
    def _kinds(self) -> list[str]:
        """What each column's estimates are. A column may hold only one kind."""
        kinds = []
        for keys in self._keys_by_column:
            distinct = list(dict.fromkeys(map(self.body.aligned.kind, keys)))
            if len(distinct) > 1:
                raise OptionError(
                    f"One column would mix {listed(map(repr, distinct))}. Put those models in "
                    "separate columns, or show them on one scale."
                )
            kinds.append(distinct[0])
        return kinds

    @cached_property
    def _names(self) -> list[str]:
        """The columns' names. Beside a crude column, a lone unnamed model is "Adjusted"."""
        grid = self.body.grid
        if not grid.has_crude:
            return grid.columns
        crude, *models = grid.columns
        if models == ["(1)"]:
            models = [self._word("Adjusted")]
        return [self._word(crude), *models]

    def rows(self, extra_titles: Sequence[Cell]) -> list[Row]:
        """Return the header's rows. `extra_titles` head the columns after the last model's."""
        grid = self.body.grid
        names = grid.row("", map(self._marked, self._names, self._keys_by_column, strict=True))
        responses = []
        if self._response_row and not self._response_spans_columns:
            responses.append(self._response_row)
        if not self.body.is_beside:
            return [names, *responses, *self._number_rows(), *self._kind_rows()]
        needs_names = not grid.is_stacked and self._names != ["(1)"]
        above = [names, *responses] if needs_names else responses
        titles = self._statistic_titles(with_marks=not above and not grid.is_stacked)
        return [*above, Row([*titles, *extra_titles])]

    def _number_rows(self) -> list[Row]:
        """Number the columns, unless there is only one or the names have numbers."""
        numbers = [f"({number})" for number in range(1, len(self._names) + 1)]
        is_numbered = any(number in name for number, name in zip(numbers, self._names, strict=True))
        if len(numbers) == 1 or is_numbered:
            return []
        return [self.body.grid.row("", map(Cell, numbers))]

    def _kind_rows(self) -> list[Row]:
        """Say what the estimates are, unless they are all plain coefficients."""
        if set(self._kinds) == {"Estimate"}:
            return []
        texts = [kind.replace("Estimate", "Coefficient") for kind in self._kinds]
        if len(set(texts)) == 1:
            return [self.body.grid.merged_row("", texts)]
        return [self.body.grid.row("", map(Cell, texts))]

    def _statistic_titles(self, *, with_marks: bool) -> list[Cell]:
        """Title each column of a table whose statistics are beside the estimates."""
        titles = [Cell(self._word("Term"))]
        if self.body.grid.stubs > 1:
            titles.append(Cell(self._word("Events/N")))
        for keys, kind in zip(self._keys_by_column, self._kinds, strict=True):
            titles.append(self._marked(self._word(kind), keys if with_marks else []))
            for statistic in self.body.statistics:
                titles.append(Cell(self._word(self.body.statistic_name(statistic, keys))))
        return titles
