"""Turns models and checked options into the records that the layers below take."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from smreport.adapters import read_all
from smreport.api.options.declarations import (
    HeldOutOptions,
    IntervalOptions,
    PresentationOptions,
    RefitOptions,
    WordingOptions,
)
from smreport.api.options.rules import each
from smreport.comparison.shared_rows import on_shared_rows
from smreport.compose.wording.labels import Labels
from smreport.compose.wording.presentation import Frame, Presentation
from smreport.document.style import STYLES, Style
from smreport.document.text import as_text
from smreport.errors import OptionError, listed
from smreport.formula.rows import column_names
from smreport.metrics.likelihood import counting_scale
from smreport.model.fit import Fit, InferenceChoice
from smreport.model.notes import Note, Topic
from smreport.validation.intervals import IntervalRequest
from smreport.validation.new_data import NewData
from smreport.validation.splits import FoldRequest


def with_scale_counted(fit: Fit) -> Fit:
    """Count the residual variance as a parameter, with a note if that changes anything."""
    counted = counting_scale(fit)
    if counted is fit:
        return fit
    return counted.noting(Note(Topic.SCALE_COUNTED))


def read_models(
    models: Any,
    *,
    common_sample: bool,
    count_scale: bool = False,
    inference: InferenceChoice = "auto",
) -> dict[str, Fit]:
    """Read one result, a list of them or a dict into fits by name."""
    fits = read_all(models)
    if common_sample:
        fits = on_shared_rows(fits)
    if count_scale:
        fits = {name: with_scale_counted(fit) for name, fit in fits.items()}
    if inference != "auto":
        fits = {name: replace(fit, inference=inference) for name, fit in fits.items()}
    return fits


def new_data_of(options: HeldOutOptions) -> NewData | None:
    """Return the held-out rows, or None if there are none."""
    per_row = options["offset"], options["exposure"], options["weights"], options["freq_weights"]
    if options["data"] is not None:
        return NewData(options["data"], *per_row)
    if any(values is not None for values in per_row):
        raise OptionError("offset, exposure and weights describe held-out rows. Pass data= too.")
    return None


def fold_request(folds: Any, options: RefitOptions) -> FoldRequest:
    return FoldRequest(
        folds, options["groups"], options["repeats"], options["seed"], options["executor"]
    )


def interval_request(options: IntervalOptions) -> IntervalRequest | None:
    """Return how to draw the metrics' intervals, or None if none were asked for."""
    if options["ci"] is None:
        return None
    return IntervalRequest(options["ci"], options["groups"], options["resamples"], options["seed"])


def presentation_of(options: WordingOptions) -> Presentation:
    """Return the style, the format of numbers and the labels."""
    given = options["style"]
    style = given if isinstance(given, Style) else STYLES[given]
    numbers = style.numbers(options["digits"], options["decimal"])
    return Presentation(style, numbers, Labels(options["labels"], options["levels"]))


def frame_of(options: PresentationOptions) -> Frame:
    """Return what the user puts around a table: its caption, label and notes."""
    notes = [as_text(note) for note in each(options["notes"]) if note]
    caption = as_text(options["caption"] or "")
    return Frame(caption, options["label"], notes, options["auto_notes"], options["landscape"])


def data_frames(fits: Iterable[Fit]) -> list[Any]:
    """Return the data frames behind the fits, where they are known."""
    rows = (fit.representative.rows for fit in fits)
    return [each.frame for each in rows if each]


def unused_labels(presentation: Presentation, frames: Iterable[Any]) -> list[str]:
    """Return advice on the labels that look mistyped. Call it once the tables are composed.

    A label for any column of the data `frames` passes, as one dict often serves a whole paper.
    """
    columns = (name for frame in frames for name in column_names(frame))
    unused = presentation.labels.unused(columns)
    if not unused:
        return []
    return [f"These labels match no term here: {listed(map(repr, unused))}."]
