"""Models' names inside a sentence."""

from collections.abc import Iterable

from smreport.errors import listed


def model_names(names: Iterable[str], *, start: bool = False) -> str:
    given = list(names)
    if not given[0].startswith("("):
        return listed(given)
    return f"{'Model' if start else 'model'}{'s' * (len(given) > 1)} {listed(given)}"
