"""smreport.report."""

from collections.abc import Iterable
from typing import Annotated, Any, Unpack

from smreport.adapters import named
from smreport.api.contents import SECTIONS, ContentOptions, Contents
from smreport.api.options.declarations import NumberingOption
from smreport.api.options.inputs import read_models, unused_labels
from smreport.api.options.rules import TEXT, each, one_of
from smreport.api.options.verb import Option, refuse_idle, verb
from smreport.api.output import Output
from smreport.document.parts import Paragraph
from smreport.document.text import as_text
from smreport.errors import OptionError

_OTHER_NAMES = {"comparison": "metrics", "summary": "reading"}


class Report(Output):
    """An appendix: a title, and sections of text, tables and figures."""

    def __init__(self, contents: Contents, title: str, prefix: str) -> None:
        self._prefix = prefix
        self._presentation, self._title = contents.presentation, title
        self._templates, self._sections = contents.options["templates"], contents.sections()
        has_terms = "coefficients" in contents.wanted
        frames = (fit.rows and fit.rows.frame for fit in contents.fits.values())
        self._advice = unused_labels(contents.presentation, frames) if has_terms else []

    @property
    def notes(self) -> list[str]:
        loose = [part.text for part in self._sections[-1].parts if isinstance(part, Paragraph)]
        return list(dict.fromkeys(super().notes + loose))


class ReportOptions(ContentOptions, NumberingOption, total=False):
    title: Annotated[str, Option("Model report", TEXT, "The document's title.")]
    sections: Annotated[
        str | Iterable[str] | None,
        Option(
            None,
            one_of([*SECTIONS, *_OTHER_NAMES], "section"),
            f"Which to include, in order, of {', '.join(SECTIONS)}. By default, all; validation "
            "only if `folds` or `data` is given.",
        ),
    ]


def _wanted(options: ReportOptions) -> list[str]:
    if options["sections"] is None:
        validates = options["folds"] is not None or options["data"] is not None
        return [name for name in SECTIONS if name != "validation" or validates]
    if not (names := each(options["sections"])):
        raise OptionError(f"sections is empty. Choose from {', '.join(SECTIONS)}.")
    return list(dict.fromkeys(_OTHER_NAMES.get(name, name) for name in names))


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
    wanted = _wanted(options)
    if "validation" not in wanted:
        refuse_idle(report, options, "folds data", 'the section "validation"')
    if "validation" not in wanted or (options["folds"] is None and options["data"] is not None):
        refuse_idle(
            report,
            options,
            "repeats executor" + " groups" * (options["ci"] is None and options["data"] is None),
            "folds=",
        )
    if "reading" not in wanted:
        refuse_idle(report, options, "focus", 'the section "reading"')
    if "metrics" not in wanted:
        refuse_idle(report, options, "ci", 'the section "metrics"')
    if options["ci"] is None:
        refuse_idle(report, options, "resamples", "ci=0.95")
    results = named(models)
    fits = read_models(
        results, common_sample=options["common_sample"], count_scale=options["count_scale"]
    )
    return Report(
        Contents(results, fits, wanted, options),
        as_text(options["title"] or "Model report"),
        options["prefix"],
    )
