"""What every verb does first: check its options, and fill in their defaults."""

import inspect
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import wraps
from typing import Any, NamedTuple, get_args

import numpy as np

from smreport.errors import OptionError, unknown


class Option(NamedTuple):
    """Annotates a parameter, or a key of the TypedDict that a verb unpacks."""

    default: Any
    check: Callable[[str, Any], None] | None
    description: str


def _parameters(function: Callable[..., Any]) -> Iterator[tuple[inspect.Parameter, Option | None]]:
    for parameter in inspect.signature(function).parameters.values():
        spelt_out = [parameter]
        if parameter.kind is parameter.VAR_KEYWORD:
            spelt_out = [
                inspect.Parameter(
                    name,
                    parameter.KEYWORD_ONLY,
                    default=hint.__metadata__[0].default,
                    annotation=hint,
                )
                for name, hint in get_args(parameter.annotation)[0].__annotations__.items()
            ]
        for own in spelt_out:
            (option,) = getattr(own.annotation, "__metadata__", [None])
            yield own.replace(annotation=own.empty) if option else own, option


def _with_options(docstring: str, options: Mapping[str, Option]) -> str:
    """The shared descriptions go at the end of the Parameters section."""
    before, returns, after = inspect.cleandoc(docstring).partition("\n\nReturns\n")
    entries = (
        f"\n{name}\n{textwrap.indent(textwrap.fill(option.description, 76), '    ')}"
        for name, option in options.items()
    )
    return before + "".join(entries) + returns + after


def verb[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Also keeps NumPy's warnings from the user: such a value is reported as undefined, and why.

    None always asks for the default.
    """
    found = list(_parameters(function))
    signature = inspect.signature(function).replace(parameters=[own for own, _ in found])
    options = {own.name: option for own, option in found if option}
    defaults = {own.name: own.default for own, _ in found if own.kind is own.KEYWORD_ONLY}
    positional = [own.name for own, _ in found if own.name not in defaults]

    @wraps(function)
    def checked(*args: Any, **given: Any) -> R:
        if len(args) > len(positional):
            raise OptionError(
                f"{function.__name__} got {len(args)} arguments without names. Pass several "
                "models as one list or dict, and options by name."
            )
        values = dict(defaults)
        for name, value in (dict(zip(positional, args, strict=False)) | given).items():
            if name not in signature.parameters:
                raise unknown("option", name, list(signature.parameters)[1:])
            if name in options and value is not None:
                value = list(value) if isinstance(value, Iterator) else value
                if check := options[name].check:
                    check(name, value)
            if value is not None or name not in defaults:
                values[name] = value
        with np.errstate(all="ignore"):
            return function(**values)  # type: ignore[call-arg]

    vars(checked).update(__signature__=signature, defaults=defaults)
    checked.__doc__ = _with_options(function.__doc__ or "", options)
    return checked


def refuse_idle(verb: Any, options: Mapping[str, Any], names: Iterable[str], needed: str) -> None:
    """For options that would otherwise be ignored in silence."""
    for name in names:
        value, default = options[name], verb.defaults[name]
        if value is not default and (default is None or value != default):
            raise OptionError(f"{name}= has no effect without {needed}. Add that, or leave it out.")
