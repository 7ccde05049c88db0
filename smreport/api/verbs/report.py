"""The verb `report`, and the Report that it returns."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Unpack

from smreport.adapters import named
from smreport.api.options.declarations import (
    IntervalOptions,
    NumberingOption,
    RankingOptions,
    ReadingOptions,
    TableOptions,
)
from smreport.api.options.inputs import (
    data_frames,
    fold_request,
    interval_request,
    new_data_of,
    presentation_of,
    read_models,
    unused_labels,
)
from smreport.api.options.rules import TEXT, each, some_of
from smreport.api.options.table import table_request
from smreport.api.options.verb import Option, refuse_idle, verb
from smreport.api.output import Output
from smreport.api.verbs.select import Selection
from smreport.compose.prose.fit import Narrator
from smreport.compose.prose.summary import SummaryWriter
from smreport.compose.regression_table.grid import Place
from smreport.compose.report import SECTIONS, ReportWriter
from smreport.document.parts import Paragraph
from smreport.document.text import as_text
from smreport.errors import OptionError
from smreport.findings.report import ReportFindings

_DEFAULT_TITLE = "Model report"
_SECTION_SYNONYMS = {"comparison": "metrics", "summary": "reading"}


class ReportOptions(
    TableOptions, RankingOptions, IntervalOptions, ReadingOptions, NumberingOption, total=False
):
    title: Annotated[str, Option(_DEFAULT_TITLE, TEXT, "The document's title.")]
    sections: Annotated[
        str | Iterable[str] | None,
        Option(
            None,
            some_of([*SECTIONS, *_SECTION_SYNONYMS], "section"),
            f"Which to include, in order, of {', '.join(SECTIONS)}. By default, all; validation "
            "only if `folds` or `data` is given.",
        ),
    ]


class Report(Output):
    """An appendix: a title, and sections of text, tables and figures."""

    def __init__(self, writer: ReportWriter, options: ReportOptions) -> None:
        self._title = as_text(options["title"] or _DEFAULT_TITLE)
        self._prefix = options["prefix"]
        self._templates = options["templates"]
        self._presentation = writer.presentation
        self._sections = writer.sections()
        if "coefficients" in writer.wanted:
            frames = data_frames(writer.findings.fits.values())
            self._advice = unused_labels(writer.presentation, frames)

    @property
    def notes(self) -> list[str]:
        closing = self._sections[-1]  # it has the cautions that are beneath no table
        cautions = [part.text for part in closing.parts if isinstance(part, Paragraph)]
        return list(dict.fromkeys(super().notes + cautions))


def _wanted_sections(options: ReportOptions) -> list[str]:
    """Return the keys of SECTIONS that the options ask for, in order."""
    if options["sections"] is None:
        names = list(SECTIONS)
        if options["folds"] is None and options["data"] is None:
            names.remove("validation")
        return names
    names = each(options["sections"])
    if not names:
        raise OptionError(f"sections is empty. Choose from {', '.join(SECTIONS)}.")
    return list(dict.fromkeys(_SECTION_SYNONYMS.get(name, name) for name in names))


def _refuse_idle_options(options: ReportOptions, wanted: Sequence[str]) -> None:
    """Refuse the options that none of the wanted sections would use."""
    if "validation" not in wanted:
        refuse_idle(report, options, ["folds", "data"], 'the section "validation"')
    has_only_held_out_rows = options["data"] is not None and options["folds"] is None
    if "validation" not in wanted or has_only_held_out_rows:
        refuse_idle(report, options, ["repeats", "executor"], "folds=")
    if "validation" not in wanted and options["ci"] is None:
        refuse_idle(report, options, ["groups"], "folds=")
    if "reading" not in wanted:
        refuse_idle(report, options, ["focus"], 'the section "reading"')
    if "metrics" not in wanted:
        refuse_idle(report, options, ["ci"], 'the section "metrics"')
    if options["ci"] is None:
        refuse_idle(report, options, ["resamples"], "ci=0.95")


def _findings(results: Mapping[str, Any], options: ReportOptions) -> ReportFindings:
    """Pass on the options that decide what is computed."""
    fits = read_models(
        results,
        common_sample=options["common_sample"],
        count_scale=options["count_scale"],
        inference=options["inference"],
    )
    return ReportFindings(
        fits=fits,
        searches={
            name: result._search
            for name, result in results.items()
            if isinstance(result, Selection)
        },
        metrics=options["metrics"],
        criterion=options["criterion"],
        intervals=interval_request(options),
        folds=fold_request(options["folds"], options),
        new_data=new_data_of(options),
    )


def _writer(
    results: Mapping[str, Any],
    findings: ReportFindings,
    wanted: Sequence[str],
    options: ReportOptions,
) -> ReportWriter:
    """Pass on the options that decide how the findings are shown."""
    presentation = presentation_of(options)
    narrator = Narrator(presentation, options["field"], options["acceptable_error"])
    focus = None if options["focus"] is None else each(options["focus"])
    fixed_effects = [] if options["fixed_effects"] is None else each(options["fixed_effects"])
    table = None
    if "coefficients" in wanted or findings.searches:
        placed = {Place("", name): result for name, result in results.items()}
        table = table_request(placed, findings.fits, options, presentation.style)
    return ReportWriter(
        findings=findings,
        wanted=wanted,
        narrator=narrator,
        summary=SummaryWriter(findings.fits, narrator, focus, fixed_effects, options["level"]),
        table=table,
        top=options["top"],
        seed=options["seed"],
    )


@verb
def report(models: Any, **options: Unpack[ReportOptions]) -> Report:
    """One or more models as a paper's appendix.

    Parameters
    ----------
    models
        A fitted result, a list of them, or a dict of name to result.

    Returns
    -------
    Report
        It shows itself in a notebook, and `save` writes it in any format.

    Examples
    --------
    >>> "BIC′" in report(full, title="Appendix B").to_markdown()
    True
    """
    wanted = _wanted_sections(options)
    _refuse_idle_options(options, wanted)
    results = named(models)
    findings = _findings(results, options)
    return Report(_writer(results, findings, wanted, options), options)
