"""Models' names inside a sentence."""

from collections.abc import Iterable

from smreport.errors import listed


def _is_number(name: str) -> bool:
    return name.strip("()").isdigit()


def model_names(names: Iterable[str], *, start: bool = False) -> str:
    """In quotes after the word "model", so that one called All reads as a name."""
    given = list(names)
    if all(name.lower().startswith("model ") for name in given):
        return listed(given)
    quoted = (name if _is_number(name) else f"“{name}”" for name in given)
    return f"{'Model' if start else 'model'}{'s' * (len(given) > 1)} {listed(quoted)}"
