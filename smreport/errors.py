"""The errors that smreport raises, and the phrases that their messages share."""

from collections.abc import Iterable
from difflib import get_close_matches

_LEAST_SIMILARITY = 0.4  # of a choice to what was typed, for it to be suggested
_FEW_CHOICES = 20  # so few are listed even beside a suggestion
_MOST_CHOICES_LISTED = 60


class SmreportError(Exception):
    """Base of every error. The message names the cause and the remedy."""


class OptionError(SmreportError, ValueError, TypeError):
    """An option, metric key, term or file suffix that smreport does not know."""


class UnsupportedModelError(SmreportError, TypeError):
    """An object with no adapter, or a request that its kind of model cannot answer."""


class UnsoundFitError(SmreportError):
    """A result whose numbers would be wrong if they were reported."""


class DataError(SmreportError, ValueError):
    """Held-out data, groups or folds that do not match the model."""


class SaveError(SmreportError, OSError):
    """A file that could not be written. Any earlier file is still whole."""


def unknown(what: str, given: object, known: Iterable[object]) -> OptionError:
    """Return an error that suggests the closest match, and lists the choices if that helps."""
    by_lower_case = {str(choice).lower(): choice for choice in known}
    choices = list(by_lower_case.values())
    closest = get_close_matches(str(given).lower(), by_lower_case, n=1, cutoff=_LEAST_SIMILARITY)
    message = f"Unknown {what} {given!r}."
    if closest:
        message += f" Did you mean {by_lower_case[closest[0]]!r}?"
    if choices and (len(choices) <= _FEW_CHOICES or not closest):
        message += f" Choose from {', '.join(map(repr, choices[:_MOST_CHOICES_LISTED]))}."
    return OptionError(message)


def convergence_remedy(*, has_alpha: bool) -> str:
    """Say how to make a fit converge. More iterations seldom help while the scales differ."""
    remedy = "Centre and scale the numeric predictors, and fit again with maxiter=1000."
    if has_alpha:
        remedy += (
            " If alpha still falls to zero or below, the counts are not overdispersed: fit a "
            "Poisson model."
        )
    return remedy


def listed(names: Iterable[object], most: int = 6) -> str:
    """Join names as in 'a, b and c'. More than `most` are cut short, as in 'a, b and 5 more'."""
    words = [str(name) for name in names]
    if len(words) > most:
        shown = words[: most - 1]
        words = [*shown, f"{len(words) - len(shown):,} more"]
    if len(words) <= 1:
        return "".join(words)
    return f"{', '.join(words[:-1])} and {words[-1]}"


def counted(count: float, noun: str) -> str:
    """Write a count with its noun, as in '1 row' or '1,200 rows'."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,.0f} {noun}s"
