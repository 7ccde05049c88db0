"""smreport.report."""

from collections.abc import Iterable
from concurrent.futures import Executor
from typing import Any

from smreport.adapters import named
from smreport.api.comparison import read_models
from smreport.api.contents import SECTIONS, Contents
from smreport.api.evaluation import new_data
from smreport.api.output import Output, verb
from smreport.api.tabulation import TableOptions, unused_labels
from smreport.api.validation import Folds
from smreport.comparison.ranking import CRITERIA
from smreport.compose.reading import Narrator
from smreport.document.parts import Paragraph
from smreport.document.text import as_text
from smreport.errors import OptionError, unknown
from smreport.metrics import Selection
from smreport.render.markup import Folder, check_templates

_OTHER_NAMES = {"comparison": "metrics", "summary": "reading"}


class Report(Output):
    def __init__(self, contents: Contents, title: str, templates: Folder) -> None:
        self._presentation, self._title, self._templates = contents.presentation, title, templates
        self._sections = contents.sections()
        has_terms = "coefficients" in contents.wanted
        self._unused = unused_labels(contents.presentation, contents.fits) if has_terms else []

    @property
    def notes(self) -> list[str]:
        loose = [part.text for part in self._sections[-1].parts if isinstance(part, Paragraph)]
        return super().notes + loose + self._unused


def _wanted(sections: str | Iterable[str] | None, validates: bool) -> list[str]:
    if sections is None:
        return [name for name in SECTIONS if name != "validation" or validates]
    names = [
        _OTHER_NAMES.get(n, n) for n in ([sections] if isinstance(sections, str) else sections)
    ]
    for name in names:
        if name not in SECTIONS:
            raise unknown("section", name, [*SECTIONS, *_OTHER_NAMES])
    if not names:
        raise OptionError(f"sections is empty. Choose from {', '.join(SECTIONS)}.")
    return list(dict.fromkeys(names))


@verb
def report(
    models: Any,
    *,
    title: str = "Model report",
    sections: str | Iterable[str] | None = None,
    metrics: Selection = None,
    criterion: str = "aic",
    common_sample: bool = False,
    count_scale: bool = False,
    field: str | float | None = None,
    acceptable_error: float | None = None,
    folds: Any = None,
    groups: Any = None,
    repeats: int = 1,
    executor: Executor | None = None,
    data: Any = None,
    offset: Any = None,
    exposure: Any = None,
    weights: Any = None,
    ci: float | None = None,
    seed: int = 0,
    templates: Folder = None,
    **table_options: Any,
) -> Report:
    """One or more models as a paper's appendix. It also takes the options of `table`.

    `sections` picks from reading, models, coefficients, metrics, validation, diagnostics, figures
    and methods. Validation is included if it is picked or `folds` or `data` is given. `field`
    sets what counts as a high correlation, and `acceptable_error` the highest low RMSE.

    >>> "BIC′" in report(full, title="Appendix B").to_markdown()
    True
    """
    for name in table_options.keys() - TableOptions.__dataclass_fields__.keys():
        raise unknown("option", name, [*report.__annotations__, *TableOptions.__dataclass_fields__])
    if criterion not in CRITERIA:
        raise unknown("criterion", criterion, CRITERIA)
    check_templates(templates)
    options, results = TableOptions(**table_options), named(models)
    contents = Contents(
        results,
        read_models(results, common_sample=common_sample, count_scale=count_scale),
        _wanted(sections, folds is not None or data is not None),
        metrics,
        criterion,
        options,
        Narrator(options.presentation(), field, acceptable_error),
        Folds(10 if folds is None and data is None else folds, groups, repeats, seed, executor),
        ci,
        new_data(data, offset, exposure, weights),
    )
    return Report(contents, as_text(title or "Model report"), templates)
