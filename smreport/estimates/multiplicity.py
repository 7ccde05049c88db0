"""Adjusts p-values for the number of tests."""

from collections.abc import Sequence

from statsmodels.stats.multitest import multipletests

# By the user's key: statsmodels' name for the method, and its name in print.
ADJUSTMENTS = {
    "holm": ("holm", "Holm"),
    "bonferroni": ("bonferroni", "Bonferroni"),
    "sidak": ("sidak", "Šidák"),
    "hochberg": ("simes-hochberg", "Hochberg"),
    "hommel": ("hommel", "Hommel"),
    "fdr_bh": ("fdr_bh", "Benjamini–Hochberg"),
    "fdr_by": ("fdr_by", "Benjamini–Yekutieli"),
}


def adjusted(p_values: Sequence[float], method: str) -> list[float]:
    """Return the p-values of one family of tests, adjusted by one of `ADJUSTMENTS`."""
    return list(multipletests(p_values, method=ADJUSTMENTS[method][0])[1])
