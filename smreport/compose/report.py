"""Assembles a report's findings into sections.

To add a section, give it a title in SECTIONS, and a method and a case in `ReportWriter`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from smreport.compose.delta_plot import delta_figure
from smreport.compose.prose.fit import Narrator
from smreport.compose.prose.ranking import verdicts
from smreport.compose.prose.summary import SummaryWriter
from smreport.compose.table_request import TableRequest, regression_table
from smreport.compose.tables import standings
from smreport.compose.tables.checks import checks_figure, checks_summary, checks_table
from smreport.compose.tables.comparison import ComparisonTables
from smreport.compose.tables.fit import definitions, metrics_table, models_table
from smreport.compose.tables.selection import selection_figure, selection_parts
from smreport.compose.tables.validation import accuracy_figure, out_of_sample_parts
from smreport.compose.wording.formulas import with_maths
from smreport.compose.wording.names import model_names
from smreport.compose.wording.notes import attributed, cautions, statement
from smreport.compose.wording.presentation import Presentation, notes_of
from smreport.document.parts import Definitions, Paragraph, Part, Section
from smreport.document.style import STYLES
from smreport.findings.evaluation import Evaluated
from smreport.findings.report import MOST_IN_DETAIL, ReportFindings
from smreport.metrics import METRICS, Metric
from smreport.model.capabilities import Imputed
from smreport.model.notes import Note, Topic

# Each section's name and title, in the default order.
SECTIONS = {
    "reading": "Summary",
    "selection": "Search of subsets",
    "models": "Specification",
    "coefficients": "Coefficients",
    "metrics": "Fit",
    "validation": "Out-of-sample accuracy",
    "diagnostics": "Diagnostics",
    "figures": "Figures",
    "methods": "Methods",
}


@dataclass(frozen=True)
class Content:
    """A section's parts, and the metrics and other terms in them that the methods must define."""

    parts: Sequence[Part] = ()
    metrics: Sequence[Metric] = ()
    glossary: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class ReportWriter:
    """Writes the sections that are `wanted`, and reads only the findings that they show."""

    findings: ReportFindings
    wanted: Sequence[str]  # keys of SECTIONS, in order
    narrator: Narrator
    summary: SummaryWriter
    table: TableRequest | None  # None if no coefficients are shown
    top: int | None  # how many models the comparison lists
    seed: int  # of the randomised residuals in the plots

    @property
    def presentation(self) -> Presentation:
        return self.narrator.presentation

    def sections(self) -> list[Section]:
        """Return the wanted sections, and then the notes that none of them has given."""
        contents = {name: self._content(name) for name in self.wanted if name != "methods"}
        if "methods" in self.wanted:
            contents["methods"] = self._methods(contents.values())
        sections = [Section(SECTIONS[name], contents[name].parts) for name in self.wanted]
        return [*sections, Section("Notes", self._remaining_cautions(sections))]

    def _content(self, section: str) -> Content:
        match section:
            case "reading":
                return self._reading()
            case "selection":
                return self._selection()
            case "models":
                return Content([models_table(self.findings.fits, self.presentation)])
            case "coefficients":
                return self._coefficients()
            case "metrics" if self.findings.has_several_models:
                return self._comparison()
            case "metrics":
                return self._only_model_metrics()
            case "validation":
                return self._validation()
            case "diagnostics":
                return self._diagnostics()
            case "figures":
                return self._figures()
        raise NotImplementedError(section)

    def _name_in_caption(self, name: str) -> str | None:
        """Return None for a report's only model, which needs no name."""
        return name if self.findings.has_several_models else None

    def _reading(self) -> Content:
        """Say in words how the models rank, what their effects are, and how well they fit."""
        findings = self.findings
        texts = []
        if findings.has_several_models:
            texts += verdicts(findings.rankings, self.presentation)
        texts += self.summary.effects(findings.models_with_effects_stated)
        if findings.has_model_chosen_by_search:
            texts.append(statement(Note(Topic.CHOSEN_BY_SEARCH)))
        texts += [self.summary.fit(name) for name in findings.models_with_fit_described]
        if "diagnostics" in self.wanted:
            texts.append(checks_summary(findings.checks, named=findings.has_several_models))
        return Content([Paragraph(text) for text in texts if text])

    def _selection(self) -> Content:
        parts: list[Part] = []
        searches = self.findings.searches
        for name, search in searches.items():
            assert self.table
            exponentiate = self.table.scales[name].exponentiate
            parts += selection_parts(
                search, self.presentation, exponentiate=exponentiate, level=self.table.level
            )
            if "figures" in self.wanted:
                parts.append(selection_figure(search, self.presentation))
        return Content(parts, [METRICS[search.key] for search in searches.values()])

    def _coefficients(self) -> Content:
        """Tabulate the coefficients, leaving out what another section says."""
        assert self.table
        findings = self.findings
        fits = findings.tabulated
        is_alone = not findings.has_several_models

        frame = replace(self.table.frame, caption=self.table.frame.caption or "Coefficients")
        if len(fits) < len(findings.fits):
            shortlisted = f"The {len(fits)} best-ranked models are shown."
            frame = replace(frame, notes=[shortlisted, *frame.notes])
        request = replace(self.table, frame=frame)
        if is_alone and request.layout is None and self.presentation.style == STYLES["default"]:
            statistics = request.statistics or self._statistics_for_one_model(request)
            request = replace(request, layout="beside", statistics=statistics)
        if "metrics" in self.wanted:
            request = replace(request, metrics=[] if is_alone else ["n"])

        table = regression_table(fits, request, self.presentation)
        if is_alone and "models" in self.wanted and request.about is None:
            table = replace(table, about=None)
        return Content([table.build()], table.fit_rows.metrics)

    def _statistics_for_one_model(self, request: TableRequest) -> list[str]:
        """Choose what goes beside each estimate. With one model there is room for everything."""
        if any(scale.exponentiate for scale in request.scales.values()):
            statistics = ["interval", "p"]
        else:
            statistics = ["se", "interval", "statistic", "p"]
        if any(fit.find(Imputed) for fit in self.findings.fits.values()):
            statistics.append("fmi")
        return statistics

    def _metrics_table(self, evaluated: Evaluated, caption: str) -> Part:
        fit, metrics, measured, intervals = evaluated
        return metrics_table(fit, metrics, measured, intervals, self.presentation, caption)

    def _only_model_metrics(self) -> Content:
        evaluated = self.findings.only_model_metrics
        return Content([self._metrics_table(evaluated, "Fit metrics")], evaluated.metrics)

    def _comparison(self) -> Content:
        """Compare the models' metrics, and add the intervals of the leading ones."""
        tables = ComparisonTables(self.findings.compared, self.presentation, self.top)
        parts: list[Part] = list(tables.tables())
        metrics = list(tables.shown)
        for name, evaluated in self.findings.with_intervals.items():
            caption = f"Intervals for the fit metrics of {model_names([name])}"
            parts.append(self._metrics_table(evaluated, caption))
            metrics += evaluated.metrics

        glossary: dict[str, str] = {}
        for ranking in self.findings.rankings.ranked:
            glossary |= standings.DELTA
            if any(criterion not in ranking.doubts for criterion in ranking.standings):
                glossary |= standings.GRADES
        return Content(parts, metrics, glossary)

    def _validation(self) -> Content:
        out_of_sample = self.findings.out_of_sample
        scored = [(validated.accuracy, "out-of-fold") for validated in out_of_sample.validated]
        scored += [(accuracy, "held-out") for accuracy in out_of_sample.held_out]
        parts = out_of_sample_parts(out_of_sample, self.narrator)
        metrics: list[Metric] = []
        for accuracy, kind in scored:
            metrics += accuracy.metrics
            if "figures" in self.wanted:
                parts.append(accuracy_figure(accuracy, kind, self.presentation))
        return Content(parts, metrics)

    def _diagnostics(self) -> Content:
        checks = self.findings.checks
        if not checks:
            return Content()
        fits = {name: self.findings.fits[name] for name in checks}
        first = next(iter(fits))
        table = checks_table(fits, checks, self.presentation, self._name_in_caption(first))
        if len(self.findings.fits) > MOST_IN_DETAIL:
            which = f"The {MOST_IN_DETAIL} top-ranked models are checked."
            table = replace(table, notes=[which, *table.notes])
        glossary = {}
        for results in checks.values():
            for check, _ in results:
                glossary[check.label] = check.definition
        return Content([table], glossary=glossary)

    def _figures(self) -> Content:
        findings = self.findings
        figures: list[Part] = []
        if findings.has_several_models and (deltas := delta_figure(findings.rankings)):
            figures.append(deltas)
        for name in findings.models_with_diagnostic_plots:
            figure = checks_figure(
                findings.diagnosed[name],
                findings.checks[name],
                self.presentation,
                self.seed,
                self._name_in_caption(name),
            )
            figures.append(figure)
        return Content(figures)

    def _methods(self, others: Iterable[Content]) -> Content:
        """Define the metrics, and then the other terms, that the other sections show."""
        metrics: list[Metric] = []
        glossary: dict[str, str] = {}
        for content in others:
            metrics += content.metrics
            glossary |= content.glossary
        fits = list(self.findings.fits.values())
        entries = [*definitions(metrics, fits, self.presentation), *glossary.items()]
        if not entries:
            return Content()
        return Content([Definitions([(term, with_maths(text)) for term, text in entries])])

    def _remaining_cautions(self, sections: Iterable[Section]) -> list[Part]:
        """Return the cautions about the fits that no section has, so that none is lost."""
        parts = [part for section in sections for part in section.parts]
        said = notes_of(parts) + [part.text for part in parts if isinstance(part, Paragraph)]
        labels = self.presentation.labels
        by_model = {name: cautions(fit, labels) for name, fit in self.findings.fits.items()}
        return [Paragraph(note) for note in attributed(by_model) if note not in said]
