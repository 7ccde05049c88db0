"""The `verb` decorator, which checks a function's options and fills in their defaults.

An option is a parameter annotated with an `Option`, or a key of the TypedDict that a verb takes
as `**options: Unpack[...]`. That one declaration gives the signature, the help and the check.
"""

import inspect
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import wraps
from inspect import Parameter
from typing import Any, NamedTuple, get_args

import numpy as np

from smreport.api.options.rules import Check
from smreport.errors import OptionError, unknown

_HELP_WIDTH = 76


class Option(NamedTuple):
    """An option's default, the check of any value but None, and its entry in `help()`.

    With no check, the value is left to the code that knows the data. `convert` gives a value
    its one standard spelling, before the check.
    """

    default: Any
    check: Check | None
    description: str
    convert: Callable[[Any], Any] | None = None


def _option_in(annotation: Any) -> Option | None:
    """Return the Option of an `Annotated[type, Option(...)]`, or None for a plain type."""
    metadata: tuple[Option, ...] = getattr(annotation, "__metadata__", ())
    return metadata[0] if metadata else None


def _parameters(function: Callable[..., Any]) -> Iterator[Parameter]:
    """Yield the function's parameters, with `**options` spelt out as keyword-only ones."""
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is not Parameter.VAR_KEYWORD:
            yield parameter
            continue
        (typed_dict,) = get_args(parameter.annotation)
        for name, annotation in typed_dict.__annotations__.items():
            option = _option_in(annotation)
            assert option, f"{name} needs an Option in its annotation"
            yield Parameter(
                name, Parameter.KEYWORD_ONLY, default=option.default, annotation=annotation
            )


def _with_options(docstring: str, options: Mapping[str, Option]) -> str:
    """Add the options' descriptions to the end of a docstring's Parameters section."""
    before, returns_heading, after = inspect.cleandoc(docstring).partition("\n\nReturns\n")
    entries = []
    for name, option in options.items():
        description = textwrap.fill(option.description, _HELP_WIDTH)
        entries.append(f"\n{name}\n{textwrap.indent(description, '    ')}")
    return before + "".join(entries) + returns_heading + after


def _checked(name: str, value: Any, option: Option) -> Any:
    """Return an option's value once it has passed its check."""
    if isinstance(value, Iterator):
        value = list(value)  # or else the check would use it up
    if option.convert:
        value = option.convert(value)
    if option.check:
        option.check(name, value)
    return value


def verb[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Make a public function or method check its options. None asks for an option's default.

    It also silences NumPy's warnings, as the output says which values are undefined, and why.
    That is all it does for a method with no options.
    """
    parameters = []
    options: dict[str, Option] = {}
    for parameter in _parameters(function):
        if option := _option_in(parameter.annotation):
            options[parameter.name] = option
            parameter = parameter.replace(annotation=Parameter.empty)  # too long for help()
        parameters.append(parameter)
    signature = inspect.signature(function).replace(parameters=parameters)
    defaults = {p.name: p.default for p in parameters if p.kind is Parameter.KEYWORD_ONLY}
    positional = [p.name for p in parameters if p.kind is not Parameter.KEYWORD_ONLY]

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> R:
        if len(args) > len(positional):
            raise OptionError(
                f"{function.__name__} got {len(args)} arguments without names. Pass several "
                "models as one list or dict, and options by name."
            )
        arguments = dict(defaults)
        by_position = dict(zip(positional, args, strict=False))
        for name in kwargs:
            if name in by_position:
                raise OptionError(f"{function.__name__} got {name} twice. Pass it once.")
        for name, value in (by_position | kwargs).items():
            if name not in signature.parameters:
                raise unknown("option", name, list(signature.parameters)[1:])
            if value is None:
                arguments[name] = defaults.get(name)
            elif name in options:
                arguments[name] = _checked(name, value, options[name])
            else:
                arguments[name] = value
        with np.errstate(all="ignore"):
            return function(**arguments)  # type: ignore[call-arg]

    vars(call)["__signature__"] = signature
    call.__doc__ = _with_options(function.__doc__ or "", options)
    return call


def refuse_idle(
    function: Callable[..., Any], options: Mapping[str, Any], names: Iterable[str], needed: str
) -> None:
    """Refuse any of these options that is set, as it does nothing without what is `needed`."""
    parameters = vars(function)["__signature__"].parameters
    for name in names:
        value = options[name]
        default = parameters[name].default
        # An array or a frame cannot be compared by !=. Options that take one default to None.
        is_set = value is not None if default is None else value != default
        if is_set:
            raise OptionError(f"{name}= has no effect without {needed}. Add that, or leave it out.")
