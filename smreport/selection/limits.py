"""How large a search may be, and the error for one that is larger."""

from smreport.errors import OptionError

MOST_MODELS = 2**20
MOST_SECONDS = 600
MOST_NUMBERS = 1_000_000  # in the arrays for one batch of subsets


def too_large(size: str) -> OptionError:
    """Return the error for a search that would do this, as in "take roughly 40 minutes"."""
    return OptionError(
        f"This search is too large to finish: it would {size}. Lower max_terms=, force terms in "
        "with keep=, or narrow within=."
    )
