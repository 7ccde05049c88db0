"""Models' names inside a sentence."""

from collections.abc import Iterable

from smreport.errors import listed


def _quoted(name: str) -> str:
    """Put a name in quotes, unless it is only a number such as (1)."""
    if name.strip("()").isdigit():
        return name
    return f"“{name}”"


def model_names(names: Iterable[str], *, start: bool = False) -> str:
    """Name some models, as in: models “All” and (2). `start` is for the start of a sentence.

    The quotes and the word "model" make one that is called All read as a name.
    """
    names = list(names)
    if all(name.lower().startswith("model ") for name in names):
        return listed(names)
    noun = "models" if len(names) > 1 else "model"
    if start:
        noun = noun.capitalize()
    return f"{noun} {listed(map(_quoted, names))}"
