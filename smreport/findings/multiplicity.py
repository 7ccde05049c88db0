"""Adjusts the p-values that a table shows for their number."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from smreport.estimates.multiplicity import adjusted
from smreport.findings.coefficients import Entry


class Families(NamedTuple):
    """How a table's tests were grouped for adjustment."""

    sizes: list[int]
    span_models: bool


def _has_test(entry: Entry) -> bool:
    return entry.p_value >= 0 and not entry.diverging


def _shows_one_term_each(slopes: Collection[Sequence[Entry]]) -> bool:
    """Say whether several models show one term each, as for one treatment on several outcomes."""
    counts = [len({entry.term.term_name for entry in entries}) for entries in slopes if entries]
    return len(counts) > 1 and max(counts) == 1


def with_adjusted_p_values(
    slopes: Mapping[str, Sequence[Entry]], method: str, crude_keys: Collection[str]
) -> tuple[dict[str, list[Entry]], Families]:
    """Return each model's slopes with their p-values adjusted, and the families that were used.

    A family is one model's slopes; or all the models', if each shows only one term. Crude
    estimates are never in a family with adjusted ones.
    """
    model_keys = [key for key in slopes if key not in crude_keys]
    span_models = _shows_one_term_each([slopes[key] for key in model_keys])
    families = [model_keys, list(crude_keys)] if span_models else [[key] for key in slopes]
    entries = {key: list(model_slopes) for key, model_slopes in slopes.items()}
    sizes = []
    for keys in families:
        tests = [
            (key, place)
            for key in keys
            for place, entry in enumerate(entries[key])
            if _has_test(entry)
        ]
        if not tests:
            continue
        sizes.append(len(tests))
        p_values = adjusted([entries[key][place].p_value for key, place in tests], method)
        for (key, place), p_value in zip(tests, p_values, strict=True):
            entries[key][place] = entries[key][place]._replace(p_value=p_value)
    return entries, Families(sizes, span_models)
