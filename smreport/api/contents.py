"""The sections of a report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from smreport.api.options.declarations import (
    IntervalOptions,
    RankingOptions,
    ReadingOptions,
    TableOptions,
)
from smreport.api.options.inputs import fold_request, new_data, presentation_of
from smreport.api.options.rules import each
from smreport.api.options.table import regression_table
from smreport.api.verbs.compare import delta_plot, deltas_of
from smreport.api.verbs.select import Selection
from smreport.comparison.measured import Compared
from smreport.compose.prose.fit import Narrator
from smreport.compose.prose.ranking import verdicts
from smreport.compose.prose.summary import SummaryWriter
from smreport.compose.regression_table.grid import Place
from smreport.compose.tables import checks, standings
from smreport.compose.tables.comparison import ComparisonTables
from smreport.compose.tables.fit import definitions, metrics_table, models_table
from smreport.compose.tables.selection import selection_figure, selection_parts
from smreport.compose.tables.validation import accuracy_figure, out_of_sample_parts
from smreport.compose.wording.formulas import with_maths
from smreport.compose.wording.names import model_names
from smreport.compose.wording.notes import attributed, cautions, statement
from smreport.compose.wording.presentation import notes_of
from smreport.diagnostics.catalogue import CheckResults, run_checks
from smreport.diagnostics.check import Diagnosed
from smreport.document.parts import Definitions, Figure, Paragraph, Part, Section
from smreport.metrics import METRICS, Metric, choose, measure
from smreport.model.capabilities import Imputed, Searched
from smreport.model.fit import Fit
from smreport.model.notes import Note, Topic
from smreport.validation.bootstrap import intervals
from smreport.validation.responses import out_of_sample_accuracy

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
MOST_TABULATED = 15
MOST_DIAGNOSED = 3
MOST_NARRATED = 4


class ContentOptions(TableOptions, RankingOptions, IntervalOptions, ReadingOptions, total=False):
    pass


@dataclass
class Contents:
    """One method for each section. Each computes only what it shows."""

    results: Mapping[str, Any]
    fits: Mapping[str, Fit]
    wanted: Sequence[str]
    options: ContentOptions

    def __post_init__(self) -> None:
        options = self.options
        self.presentation, self.new = presentation_of(options), new_data(options)
        self.narrator = Narrator(self.presentation, options["field"], options["acceptable_error"])
        self.several = len(self.fits) > 1
        self.shown: list[Metric] = []
        self.terms: dict[str, str] = {}

    @cached_property
    def _compared(self) -> Compared:
        return Compared(self.fits, self.options["metrics"], self.options["criterion"])

    def _leading(self, count: int) -> list[str]:
        """All the models if they are few, and otherwise the top of each ranking first."""
        if len(self.fits) <= count:
            return list(self.fits)
        ranked = self._compared.rankings.ranked
        places = {name: place for r in ranked for place, name in enumerate(r.order)}
        return sorted(self.fits, key=lambda name: places.get(name, len(self.fits)))[:count]

    @cached_property
    def _diagnosed(self) -> dict[str, Diagnosed]:
        leading = self._leading(MOST_DIAGNOSED)
        return {
            n: Diagnosed.of(fit) for n, fit in self.fits.items() if n in leading and fit.residuals
        }

    @cached_property
    def _findings(self) -> dict[str, CheckResults]:
        return {name: run_checks(diagnosed) for name, diagnosed in self._diagnosed.items()}

    def reading(self) -> list[Part]:
        options, texts, described = self.options, [], list(self.fits)
        focus, declared = options["focus"], options["fixed_effects"]
        account = SummaryWriter(
            self.fits,
            self.narrator,
            None if focus is None else each(focus),
            [] if declared is None else each(declared),
            options["level"],
        )
        if self.several:
            rankings = self._compared.rankings
            texts, described = verdicts(rankings, self.presentation), rankings.representatives()
        texts += account.effects(
            [name for name in self.fits if name in self._leading(MOST_NARRATED)]
        )
        if any(fit.find(Searched) for fit in self.fits.values()):
            texts.append(statement(Note(Topic.CHOSEN_BY_SEARCH)))
        texts += map(account.fit, described[:MOST_DIAGNOSED])
        if "diagnostics" in self.wanted:
            texts.append(checks.checks_summary(self._findings, named=self.several))
        return [Paragraph(text) for text in texts if text]

    def selection(self) -> list[Part]:
        parts: list[Part] = []
        for search in (own._search for own in self.results.values() if isinstance(own, Selection)):
            parts += selection_parts(search, self.presentation)
            parts += [selection_figure(search, self.presentation)] * ("figures" in self.wanted)
            self.shown.append(METRICS[search.key])
        return parts

    def models(self) -> list[Part]:
        return [models_table(self.fits, self.presentation)]

    def coefficients(self) -> list[Part]:
        options = self.options.copy()
        options["caption"] = options["caption"] or "Coefficients"
        if not self.several and options["style"] == "default" and options["layout"] is None:
            has_ratios = any(each(options["exponentiate"]))
            usual: tuple[str, ...] = (
                ("interval", "p") if has_ratios else ("se", "interval", "statistic", "p")
            )
            usual += ("fmi",) * any(fit.find(Imputed) for fit in self.fits.values())
            options["layout"], options["statistic"] = "beside", options["statistic"] or usual
        if "metrics" in self.wanted:
            options["metrics"] = ["n"] if self.several else []
        names = list(self.fits) if len(self.fits) <= MOST_TABULATED else self._leading(6)
        shown = {name: self.fits[name] for name in names}
        if len(names) < len(self.fits):
            options["notes"] = [
                f"The {len(names)} best-ranked models are shown.",
                *each(options["notes"]),
            ]
        results = {Place("", name): result for name, result in self.results.items()}
        table = regression_table(results, shown, options, self.presentation)
        if not self.several and "models" in self.wanted and options["about"] is None:
            table = replace(table, about=None)
        self.shown += table.fit_rows.metrics
        return [table.build()]

    def _evaluation(self, fit: Fit, metrics: list[Metric], caption: str) -> Part:
        measured, options, level = measure(fit, metrics), self.options, self.options["ci"]
        draws = options["groups"], options["resamples"], options["seed"]
        bounds = None if level is None else intervals(fit, metrics, measured, level, *draws)
        self.shown += metrics
        return metrics_table(fit, metrics, measured, bounds, self.presentation, caption)

    def metrics(self) -> list[Part]:
        if not self.several:
            (fit,) = self.fits.values()
            return [self._evaluation(fit, choose(self.options["metrics"], [fit]), "Fit metrics")]
        tables = ComparisonTables(self._compared, self.presentation, self.options["top"])
        ranked = self._compared.rankings.ranked
        self.shown += tables.shown
        self.terms |= standings.DELTA if ranked else {}
        self.terms |= (
            standings.GRADES if any(r.standings.keys() - r.doubts.keys() for r in ranked) else {}
        )
        parts: list[Part] = [*tables.tables()]
        for name in self._leading(MOST_DIAGNOSED) if self.options["ci"] is not None else ():
            fit = self._compared.rankings.fits[name]
            resampled = [m for m in self._compared.metrics if m.resamples and not m.unmet(fit)]
            parts.append(
                self._evaluation(
                    fit, resampled, f"Intervals for the fit metrics of {model_names([name])}"
                )
            )
        return parts

    def validation(self) -> list[Part]:
        folds = 10 if self.options["folds"] is None and not self.new else self.options["folds"]
        request = fold_request(folds, self.options)
        found = out_of_sample_accuracy(self._compared.rankings, request, self.new)
        scored = [(own.accuracy, "out-of-fold") for own in found.validated]
        scored += [(accuracy, "held-out") for accuracy in found.held_out]
        self.shown += [metric for accuracy, _ in scored for metric in accuracy.metrics]
        figures = [
            accuracy_figure(*own, self.presentation) for own in scored if "figures" in self.wanted
        ]
        return [*out_of_sample_parts(found, self.narrator), *figures]

    def diagnostics(self) -> list[Part]:
        if not self._findings:
            return []
        self.terms |= {
            check.label: check.definition for own in self._findings.values() for check, _ in own
        }
        fits = {name: self.fits[name] for name in self._findings}
        table = checks.checks_table(
            fits, self._findings, self.presentation, next(iter(fits)) if self.several else None
        )
        if len(self.fits) > MOST_DIAGNOSED:
            which = f"The {MOST_DIAGNOSED} top-ranked models are checked."
            table = replace(table, notes=[which, *table.notes])
        return [table]

    def figures(self) -> list[Part]:
        parts: list[Part] = []
        names = list(self._diagnosed)
        if self.several and (rankings := self._compared.rankings).ranked:
            if lowest := [name for ranking in rankings.ranked for name in ranking.order[:1]]:
                graded = any(r.criterion not in r.doubts for r in rankings.ranked)
                caption = "Each model's distance from the lowest value of the criterion"
                caption += ", against the rules of thumb for evidence." if graded else "."
                alt = f"A dot plot of Δ by model. It is zero for {model_names(lowest)}."
                parts.append(Figure(partial(delta_plot, deltas_of(rankings)), caption, alt))
            names = [name for name in rankings.representatives() if name in names] or names[:1]
        return parts + [
            checks.checks_figure(
                self._diagnosed[name],
                self._findings[name],
                self.presentation,
                self.options["seed"],
                name if self.several else None,
            )
            for name in names
        ]

    def methods(self) -> list[Part]:
        entries = [
            *definitions(self.shown, list(self.fits.values()), self.presentation),
            *self.terms.items(),
        ]
        return (
            [Definitions([(term, with_maths(text)) for term, text in entries])] if entries else []
        )

    def sections(self) -> list[Section]:
        # The methods come last, because they define what the others have shown.
        last = sorted(self.wanted, key=lambda name: name == "methods")
        parts = {name: getattr(self, name)() for name in last}
        sections = [Section(SECTIONS[name], parts[name]) for name in self.wanted]
        every = [part for section in sections for part in section.parts]
        said = [*notes_of(every), *(part.text for part in every if isinstance(part, Paragraph))]
        unsaid = [
            note
            for note in attributed(
                {n: cautions(f, self.presentation.labels) for n, f in self.fits.items()}
            )
            if note not in said
        ]
        return [*sections, Section("Notes", [Paragraph(note) for note in unsaid])]
