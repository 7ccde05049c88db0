"""Turns checked options into the records that analysis and compose take."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from smreport.adapters import read_all
from smreport.api.options.declarations import (
    HeldOutOptions,
    PresentationOptions,
    RefitOptions,
    WordingOptions,
)
from smreport.api.options.rules import each
from smreport.comparison.shared_rows import on_shared_rows
from smreport.compose.wording.labels import Labels
from smreport.compose.wording.notes import statement
from smreport.compose.wording.presentation import Frame, Presentation
from smreport.document.style import STYLES, Style
from smreport.document.text import as_text
from smreport.errors import OptionError, UnsupportedModelError, listed
from smreport.estimates.averaging import Averaged
from smreport.formula.rows import column_names
from smreport.metrics.likelihood import counting_scale
from smreport.model.fit import Fit
from smreport.model.notes import Note, Topic
from smreport.validation.new_data import NewData
from smreport.validation.splits import FoldRequest


def with_scale_counted(fit: Fit) -> Fit:
    counted = counting_scale(fit)
    return fit if counted is fit else counted.noting(Note(Topic.SCALE_COUNTED))


def read_models(models: Any, *, common_sample: bool, count_scale: bool = False) -> dict[str, Fit]:
    fits = on_shared_rows(read_all(models)) if common_sample else read_all(models)
    return {name: with_scale_counted(fit) if count_scale else fit for name, fit in fits.items()}


def new_data(options: HeldOutOptions) -> NewData | None:
    per_row = options["offset"], options["exposure"], options["weights"], options["freq_weights"]
    if options["data"] is None and any(given is not None for given in per_row):
        raise OptionError("offset, exposure and weights describe held-out rows. Pass data= too.")
    return None if options["data"] is None else NewData(options["data"], *per_row)


def fold_request(folds: Any, options: RefitOptions) -> FoldRequest:
    return FoldRequest(
        folds, options["groups"], options["repeats"], options["seed"], options["executor"]
    )


def presentation_of(options: WordingOptions) -> Presentation:
    given = options["style"]
    style = given if isinstance(given, Style) else STYLES[given]
    numbers = style.numbers(options["digits"], options["decimal"])
    return Presentation(style, numbers, Labels(options["labels"], options["levels"]))


def frame_of(options: PresentationOptions) -> Frame:
    notes = [as_text(note) for note in each(options["notes"]) if note]
    caption = as_text(options["caption"] or "")
    return Frame(caption, options["label"], notes, options["auto_notes"], options["landscape"])


def unused_labels(presentation: Presentation, frames: Iterable[Any]) -> list[str]:
    """A key that is a column of one of the `frames` is no slip."""
    keys = presentation.labels.unused(name for frame in frames for name in column_names(frame))
    return [f"These labels match no term here: {listed(map(repr, keys))}."] if keys else []


def averages_frame(doubt: Topic | None, averaged: Callable[[], Averaged]) -> pd.DataFrame:
    if doubt:
        raise UnsupportedModelError(
            f"These models have no weights to average by, because {statement(Note(doubt))}. Report "
            "the full model, or use a criterion or a model that suits the data."
        )
    names, *columns = averaged()
    return pd.DataFrame(
        dict(zip(Averaged._fields[1:], columns, strict=True)), pd.Index(names, name="term")
    )
