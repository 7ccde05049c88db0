"""A comparison's main table: metrics side by side, or a ranked list when the models are many."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from smreport.comparison.comparability import have_different_nulls
from smreport.comparison.measured import Compared
from smreport.comparison.ranking import CRITERIA, Ranking, Rankings
from smreport.comparison.sets import Member
from smreport.compose.tables.candidates import (
    candidate_columns,
    dispersion_note,
    metrics_beside,
    terms_cell,
)
from smreport.compose.tables.fit import MOST_COLUMNS
from smreport.compose.tables.nested import tests_table
from smreport.compose.tables.standings import CellsByModel, sided, standing_lines
from smreport.compose.wording.names import model_names
from smreport.compose.wording.notes import (
    advice_on_comparing,
    attributed,
    for_each,
    on_metrics,
    statement,
)
from smreport.compose.wording.presentation import (
    DIFFERENT_NULLS,
    SCALE_COUNTED,
    Presentation,
    grouped,
    has_value,
    heading,
    marking_best,
    model_cell,
    variants,
)
from smreport.document.parts import BLANK, DASH, Cell, Row, TablePart
from smreport.errors import listed
from smreport.metrics import METRICS, Metric
from smreport.model.fit import Fit
from smreport.model.notes import Note, Topic


def _line_of_text(title: str, texts: Mapping[str, str]) -> CellsByModel:
    return CellsByModel(title, {name: Cell(text) for name, text in texts.items()})


def _ungraded_notes(ranking: Ranking) -> Iterator[str]:
    """Say which criteria are not graded, with one note for each reason."""
    criteria_by_doubt: dict[Topic, list[str]] = {}
    for key, doubt in ranking.doubts.items():
        criteria_by_doubt.setdefault(doubt, []).append(METRICS[key].label)
    for doubt, criteria in criteria_by_doubt.items():
        yield f"Differences in {listed(criteria)} are not graded, because {statement(Note(doubt))}."


@dataclass(frozen=True)
class ComparisonTables:
    """Lays out a comparison. With `top`, it lists only so many models from each comparable set."""

    compared: Compared
    presentation: Presentation
    top: int | None = None

    @property
    def rankings(self) -> Rankings:
        return self.compared.rankings

    def tables(self) -> list[TablePart]:
        """Return the main table, and the table of nested tests if there are any to show."""
        tables = [self._ranked_list() if self._is_list else self._side_by_side()]
        if not self.top and self.rankings.tests:
            tables.append(tests_table(self.rankings, self.presentation))
        return tables

    @cached_property
    def shown(self) -> list[Metric]:
        """Return the metrics asked for, or else those that have values and fit the layout."""
        compared = self.compared
        if compared.asked:
            return list(compared.metrics)
        metrics = [
            metric for metric in compared.metrics if has_value(compared.values(metric.key).values())
        ]
        if not self._is_list:
            return metrics
        criteria = [ranking.criterion for ranking in self.rankings.ranked]
        beside = metrics_beside([member.fit for member in self.rankings.members.values()])
        keys = {*beside, "log_likelihood", *criteria}
        return [metric for metric in metrics if metric.key in keys]

    @cached_property
    def notes(self) -> list[str]:
        """Return the notes on the ranking, the metrics and the models, each once."""
        notes_by_model = {
            name: self._model_notes(member) for name, member in self.rankings.members.items()
        }
        notes = [
            *self._ranking_notes(),
            *variants(self.compared.metrics, self.rankings.fits),
            *attributed(notes_by_model),
        ]
        return list(dict.fromkeys(notes))

    @property
    def _is_list(self) -> bool:
        """Say whether each model has a row, rather than a column."""
        return bool(self.top) or len(self.rankings.members) > MOST_COLUMNS

    @cached_property
    def _units(self) -> dict[str, str]:
        """Return, for each model, the response in whose units it is compared."""
        units = {}
        for members in self.rankings.responses:
            response = self.presentation.labels.response(members[0].as_fitted)
            for member in members:
                units[member.name] = response
        return units

    def _ranking_notes(self) -> Iterator[str]:
        """Say which models are not ranked and why, and what the criteria assume."""
        as_fitted = [member.as_fitted for member in self.rankings.members.values()]
        for names, rivals, reason in [*self.rankings.apart(), *self.rankings.unranked()]:
            subject = model_names(names, start=True)
            verb = "is" if len(names) == 1 else "are"
            against = f" against {model_names(rivals)}" if rivals else ""
            yield f"{subject} {verb} not ranked{against}: {for_each(names, reason)}."
            yield from advice_on_comparing(reason, as_fitted)
        if self.rankings.counts_scale:
            yield SCALE_COUNTED
        for ranking in self.rankings.ranked:
            if METRICS["bic_prime"] in self.shown and have_different_nulls(ranking.members):
                yield DIFFERENT_NULLS
            yield from _ungraded_notes(ranking)
            if ranking.dispersion is not None:
                label = "QIC" if "qic" in ranking.standings else "QAIC"
                yield dispersion_note(label, ranking.dispersion, "largest", self.presentation)

    def _model_notes(self, member: Member) -> Iterator[str]:
        """Yield the notes on one model's transformed response, and on its metrics."""
        if transform := member.transform:
            note = (
                f"The response is a {transform.name} of {self._units[member.name]}. The likelihood "
                "includes the Jacobian, and errors are in the original units"
            )
            if transform.power != 1:
                note += ", back-transformed with Duan's smearing"
            yield f"{note}."
        measured = self.compared.measured[member.name]
        yield from on_metrics(member.fit, measured, self.presentation.labels)

    def _metric_line(self, metric: Metric) -> CellsByModel:
        """Return each model's value of a metric, with the best highlighted."""
        values = self.compared.values(metric.key)
        cells = self.presentation.cells_by_model(values, metric.form)
        leaders = self.rankings.leaders(metric, values)
        label = self.presentation.metric(metric, self.rankings.fits.values()).text
        return CellsByModel(label, marking_best(cells, leaders))

    def _descriptions(self) -> list[CellsByModel]:
        """Return each model's response and estimator, and its units and set where those vary."""
        members = self.rankings.members
        fits = {name: member.as_fitted for name, member in members.items()}
        responses = {name: self.presentation.labels.response(fit) for name, fit in fits.items()}
        estimators = {name: fit.estimator for name, fit in fits.items()}
        lines = [_line_of_text("Response", responses), _line_of_text("Estimator", estimators)]
        if any(member.transform for member in members.values()):
            lines.append(_line_of_text("Compared in units of", self._units))
        if self.rankings.whole is None and self.compared.set_numbers:
            sets = {name: str(number) for name, number in self.compared.set_numbers.items()}
            lines.append(_line_of_text("Comparable set", sets))
        return lines

    def _row(self, line: CellsByModel, *, indent: bool = False) -> Row:
        """Lay a line out as a row, with a dash for each model that has no cell."""
        cells = [line.cells.get(name, DASH) for name in self.rankings.fits]
        return Row([Cell(line.title), *cells], indent)

    def _ranking_rows(self) -> list[Row]:
        """Return the rows on each criterion's ranking, and on the evidence against the null."""
        rows = []
        for key, standings in self.compared.standings.items():
            if len(standings) < 2:
                continue
            label = METRICS[key].label
            rows.append(heading(f"Ranking by {label}"))
            for line in standing_lines(key, label, standings, self.presentation):
                rows.append(self._row(line, indent=True))
        grades = {
            name: sided(grade, is_for)
            for name, (grade, is_for) in self.compared.against_null.items()
        }
        if grades:
            rows.append(heading("Against the intercept-only model"))
            rows.append(self._row(_line_of_text("Evidence from BIC′", grades), indent=True))
        return rows

    def _side_by_side(self) -> TablePart:
        """Return the table that has a column for each model."""
        descriptions = [self._row(line) for line in self._descriptions()]
        metrics = [self._row(self._metric_line(metric)) for metric in self.shown]
        bodies = [descriptions, grouped(self.shown, metrics), self._ranking_rows()]
        header = Row([BLANK, *(model_cell(name, fit) for name, fit in self.rankings.fits.items())])
        notes = ["The best of the comparable values in each row is highlighted.", *self.notes]
        return TablePart([header], [body for body in bodies if body], "Comparison of models", notes)

    def _listed_sets(self) -> list[list[str]]:
        """Return the models to list: each comparable set from its best, and then the unranked."""
        sets = [ranking.order for ranking in self.rankings.ranked]
        ranked = {name for names in sets for name in names}
        sets.append([name for name in self.rankings.fits if name not in ranked])
        return [names[: self.top] for names in sets if names]

    @cached_property
    def _criteria(self) -> list[str]:
        """Return the keys of the criteria by which the sets are ranked."""
        keys = dict.fromkeys(ranking.criterion for ranking in self.rankings.ranked)
        return [key for key in keys if self.compared.standings.get(key)]

    def _number_columns(self, fits: Mapping[str, Fit]) -> list[CellsByModel]:
        """Return a list's columns for each criterion, and then for the metrics not among them."""
        columns: list[CellsByModel] = []
        covered = set[str]()
        for key in self._criteria:
            columns += candidate_columns(fits, key, self.compared.standings[key], self.presentation)
            covered |= {key, "log_likelihood", "k"}
        columns += [self._metric_line(metric) for metric in self.shown if metric.key not in covered]
        return columns

    def _ranked_list(self) -> TablePart:
        """Return the table that has a row for each model, and a body for each comparable set."""
        sets = self._listed_sets()
        all_fits = self.rankings.fits
        fits = {name: all_fits[name] for names in sets for name in names}

        # A description that is the same for every model is not worth a column.
        columns = [line for line in self._descriptions() if len(set(line.cells.values())) > 1]
        terms = {name: terms_cell(fit, self.presentation) for name, fit in fits.items()}
        columns.append(CellsByModel("Terms", terms))
        terms_place = len(columns)  # the models' names are at 0
        columns += self._number_columns(fits)

        def row(name: str) -> Row:
            cells = [column.cells.get(name, DASH) for column in columns]
            return Row([model_cell(name, fits[name]), *cells])

        header = Row([Cell("Model"), *(Cell(column.title) for column in columns)])
        bodies = [list(map(row, names)) for names in sets]
        notes = ["The best of the comparable values in each column is highlighted.", *self.notes]
        if len(fits) < len(all_fits):
            notes.insert(0, f"The best {len(fits):,} of {len(all_fits):,} models are shown.")
        if self._criteria:
            criterion = self._criteria[0]
        else:
            criterion = CRITERIA[self.rankings.criterion or "aic"]
        caption = f"Models ranked by {METRICS[criterion].label}"
        return TablePart([header], bodies, caption, notes, prose=(terms_place,))
