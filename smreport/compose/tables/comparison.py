"""A comparison's main table: metrics side by side, or a ranked list when the models are many."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from smreport.comparison.measured import Compared
from smreport.comparison.ranking import CRITERIA, Rankings
from smreport.comparison.sets import Member
from smreport.compose.tables.candidates import SHOWN, candidate_columns, terms_cell
from smreport.compose.tables.fit import MOST_COLUMNS
from smreport.compose.tables.nested import tests_table
from smreport.compose.tables.standings import CellsByModel, sided, standing_lines
from smreport.compose.wording.names import model_names
from smreport.compose.wording.notes import advice, attributed, for_each, on_metrics, statement
from smreport.compose.wording.presentation import (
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
from smreport.model.notes import Note


@dataclass(frozen=True)
class ComparisonTables:
    compared: Compared
    presentation: Presentation
    top: int | None = None

    @property
    def _is_list(self) -> bool:
        return bool(self.top) or len(self.rankings.members) > MOST_COLUMNS

    @property
    def rankings(self) -> Rankings:
        return self.compared.rankings

    def _ranking_notes(self) -> Iterator[str]:
        for apart, main, reason in [*self.rankings.apart(), *self.rankings.unranked()]:
            subject = f"{model_names(apart, start=True)} {'is' if len(apart) == 1 else 'are'}"
            against = f" against {model_names(main)}" if main else ""
            yield f"{subject} not ranked{against}: {for_each(apart, reason)}."
            yield from advice(reason)
        if self.rankings.counts_scale:
            yield SCALE_COUNTED
        for ranking in self.rankings.ranked:
            for why in dict.fromkeys(ranking.doubts.values()):
                labels = [METRICS[key].label for key, own in ranking.doubts.items() if own is why]
                because = statement(Note(why))
                yield f"Differences in {listed(labels)} are not graded, because {because}."
            if ranking.dispersion is not None:
                yield self.presentation.numbers.format(
                    "{} uses one dispersion, {:.3g}, that of the largest model.",
                    "QIC" if "qic" in ranking.standings else "QAIC",
                    ranking.dispersion,
                )

    @cached_property
    def _units(self) -> dict[str, str]:
        """For each model, the response in whose units it is compared."""
        sets, labels = self.rankings.responses, self.presentation.labels
        return {member.name: labels.response(same[0].as_fitted) for same in sets for member in same}

    def _model_notes(self, member: Member) -> Iterator[str]:
        if transform := member.transform:
            how = ", back-transformed with Duan's smearing"
            yield (
                f"The response is a {transform.name} of {self._units[member.name]}. The likelihood "
                "includes the Jacobian, and errors are in the original units"
                f"{'' if transform.power == 1 else how}."
            )
        yield from on_metrics(
            member.fit, self.compared.measured[member.name], self.presentation.labels
        )

    @cached_property
    def notes(self) -> list[str]:
        own = {name: self._model_notes(member) for name, member in self.rankings.members.items()}
        kinds = variants(self.compared.metrics, self.rankings.fits)
        return list(dict.fromkeys([*self._ranking_notes(), *kinds, *attributed(own)]))

    def _metric_line(self, metric: Metric) -> CellsByModel:
        values = self.compared.values(metric.key)
        leaders = self.rankings.leaders(metric, values)
        cells = zip(
            values, self.presentation.numbers.cells([*values.values()], metric.form), strict=True
        )
        label = self.presentation.metric(metric, self.rankings.fits.values()).text
        return label, marking_best(dict(cells), leaders)

    def _descriptions(self) -> list[CellsByModel]:
        members = self.rankings.members
        texts = {
            "Response": {
                name: self.presentation.labels.response(m.as_fitted) for name, m in members.items()
            },
            "Estimator": {name: m.as_fitted.estimator for name, m in members.items()},
        }
        if any(member.transform for member in members.values()):
            texts["Compared in units of"] = self._units
        if self.rankings.whole is None and self.compared.set_numbers:
            texts["Comparable set"] = {
                name: str(n) for name, n in self.compared.set_numbers.items()
            }
        return [(title, {n: Cell(text) for n, text in own.items()}) for title, own in texts.items()]

    @cached_property
    def shown(self) -> list[Metric]:
        metrics = [
            m
            for m in self.compared.metrics
            if self.compared.asked or has_value(self.compared.values(m.key).values())
        ]
        if self.compared.asked or not self._is_list:
            return metrics
        keys = {*SHOWN, "log_likelihood", *(ranking.criterion for ranking in self.rankings.ranked)}
        return [metric for metric in metrics if metric.key in keys]

    def _side_by_side(self) -> TablePart:
        fits = self.rankings.fits

        def row(line: CellsByModel, indent: bool = False) -> Row:
            return Row([Cell(line[0]), *(line[1].get(name, DASH) for name in fits)], indent)

        ranks = []
        for key, standings in self.compared.standings.items():
            if len(standings) > 1:
                label = METRICS[key].label
                ranks.append(heading(f"Ranking by {label}"))
                ranks += [
                    row(line, True)
                    for line in standing_lines(key, label, standings, self.presentation)
                ]
        if grades := {
            name: Cell(sided(*found)) for name, found in self.compared.against_null.items()
        }:
            ranks.append(heading("Against the intercept-only model"))
            ranks.append(row(("Evidence from BIC′", grades), True))
        metrics = grouped(self.shown, [row(self._metric_line(metric)) for metric in self.shown])
        bodies = [[row(line) for line in self._descriptions()], metrics, ranks]
        header = Row([BLANK, *(model_cell(name, fit) for name, fit in fits.items())])
        notes = ["The best of the comparable values in each row is highlighted.", *self.notes]
        return TablePart([header], [body for body in bodies if body], "Comparison of models", notes)

    def _ranked_list(self) -> TablePart:
        ranked, fits = self.rankings.ranked, self.rankings.fits
        keys = dict.fromkeys(
            r.criterion for r in ranked if self.compared.standings.get(r.criterion)
        )
        columns = [line for line in self._descriptions() if len(set(line[1].values())) > 1]
        orders = [ranking.order for ranking in ranked]
        placed = {name for order in orders for name in order}
        orders = [order[: self.top] for order in (*orders, [n for n in fits if n not in placed])]
        fits = {name: fits[name] for order in orders for name in order}
        columns.append(
            ("Terms", {n: terms_cell(fit, self.presentation) for n, fit in fits.items()})
        )
        prose = (len(columns),)
        for key in keys:
            columns += candidate_columns(fits, key, self.compared.standings[key], self.presentation)
        said = {*keys, "log_likelihood", "k"} if keys else set()
        columns += (self._metric_line(metric) for metric in self.shown if metric.key not in said)

        def row(name: str) -> Row:
            return Row([model_cell(name, fits[name]), *(own.get(name, DASH) for _, own in columns)])

        bodies = [list(map(row, order)) for order in orders if order]
        label = METRICS[next(iter(keys), CRITERIA[self.rankings.criterion or "aic"])].label
        header = Row([Cell("Model"), *(Cell(title) for title, _ in columns)])
        notes = ["The best of the comparable values in each column is highlighted.", *self.notes]
        if len(fits) < (count := len(self.rankings.members)):
            notes.insert(0, f"The best {len(fits):,} of {count:,} models are shown.")
        return TablePart([header], bodies, f"Models ranked by {label}", notes, prose=prose)

    def tables(self) -> list[TablePart]:
        tests = (
            [tests_table(self.rankings, self.presentation)]
            if not self.top and self.rankings.tests
            else []
        )
        return [self._ranked_list() if self._is_list else self._side_by_side(), *tests]
