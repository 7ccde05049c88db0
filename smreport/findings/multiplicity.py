"""Adjusts the p-values that a table shows for their number."""

from collections.abc import Sequence

from smreport.estimates.multiplicity import adjusted
from smreport.findings.coefficients import Entry


def has_test(entry: Entry) -> bool:
    """Say whether an entry has a p-value that means something, and so counts in a family."""
    return entry.p_value >= 0 and not entry.diverging


def with_adjusted_p_values(family: Sequence[Entry], method: str) -> list[Entry]:
    """Return the entries of one family of tests, with their p-values adjusted."""
    entries = list(family)
    tested = [place for place, entry in enumerate(entries) if has_test(entry)]
    if tested:
        p_values = adjusted([entries[place].p_value for place in tested], method)
        for place, p_value in zip(tested, p_values, strict=True):
            entries[place] = entries[place]._replace(p_value=p_value)
    return entries
