"""Finds the adapter for a result, by exact class: a subclass may mean something else entirely."""

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from typing import Any

from smreport.errors import OptionError, SmreportError, UnsupportedModelError
from smreport.model.fit import Fit

type Adapter = Callable[[Any], Fit]

ADAPTERS: dict[type | str, Adapter] = {}
LONGEST_QUOTE = 40  # characters of a value that an error message repeats


def _package(kind: type) -> str:
    return kind.__module__.partition(".")[0]


def adapter_for(kind: type) -> Adapter | None:
    """Return the adapter that is registered for exactly this class, or for its name."""
    return ADAPTERS.get(kind) or ADAPTERS.get(f"{_package(kind)}.{kind.__name__}")


def register(*classes: type | str, like: type | None = None) -> Callable[[Adapter], Adapter]:
    """Declare a function as the adapter for results of these classes, or whose `.model` is one.

    Parameters
    ----------
    *classes
        Matched exactly: a subclass may mean something else than its parent. To spare an import,
        give the package's name and the class's, as in "pyfixest.Feols".
    like
        A supported class to read these just as that one is read, with no function of your own.

    Returns
    -------
    decorator
        For a function from the result to a `Fit`.

    Examples
    --------
    >>> @register(MyResult)  # doctest: +SKIP
    ... def read_mine(result):
    ...     block = Coefficients(result.names, result.estimates, result.errors)
    ...     return Fit(estimator="Mine", response="y", coefficients=lambda: [block])
    """

    def add(adapter: Adapter) -> Adapter:
        ADAPTERS.update(dict.fromkeys(classes, adapter))
        return adapter

    if like is not None:
        adapter = adapter_for(like)
        if adapter is None:
            raise _unsupported(like)
        add(adapter)
    return add


def _model_class(result: Any) -> type:
    """Return the class of the model behind a result, or the result's own if it has no model."""
    unwrapped = getattr(result, "_results", result)
    model = getattr(unwrapped, "model", None)
    return type(model) if hasattr(model, "fit") else type(result)


def read(result: Any) -> Fit:
    """Read a fitted result with the adapter for its class, or else for its model's."""
    result_class = type(result)
    model_class = _model_class(result)
    if model_class is result_class and hasattr(result_class, "fit") and hasattr(result, "endog"):
        raise UnsupportedModelError(
            f"This {result_class.__name__} model has not been fitted. Pass the result of "
            "model.fit()."
        )
    adapter = adapter_for(result_class) or adapter_for(model_class)
    if adapter is None:
        raise _unsupported(model_class)
    return adapter(result)


def _unsupported(kind: type) -> UnsupportedModelError:
    """Return the error for a class that has no adapter."""
    parent = next((base for base in kind.__mro__ if adapter_for(base)), None)
    if parent is None:
        remedy = "Pass one fitted result."
    elif _package(parent) == _package(kind):  # a library's own subclass is another estimator
        remedy = f"It is another estimator than {parent.__name__}, and cannot be read as that is."
    else:
        remedy = (
            f"If it is read just as {parent.__name__} is, call "
            f"smreport.register({kind.__name__}, like={parent.__name__})."
        )
    names = [key if isinstance(key, str) else key.__name__ for key in ADAPTERS]
    supported = sorted(name for name in names if "._" not in name)  # no private classes
    return UnsupportedModelError(
        f"smreport has no adapter for {kind.__name__}. {remedy} Supported models: "
        f"{', '.join(supported)}. help(smreport.register) shows how to add another class."
    )


def is_readable(result: Any) -> bool:
    """Say whether the result's own class is registered. Such a result may be a tuple or a dict."""
    return adapter_for(type(result)) is not None


def _is_collection(models: Any) -> bool:
    """Say whether this holds several results. Text and data frames only look as if they did."""
    if is_readable(models) or isinstance(models, str) or hasattr(models, "columns"):
        return False
    return isinstance(models, Iterable)


def named(models: Any) -> dict[str, Any]:
    """Return one result, a sequence of them or a mapping as a dict. Unnamed ones are numbered."""
    if hasattr(models, "all_fitted_models"):  # pyfixest's multiple estimation
        models = models.to_list()
    elif type(models).__name__ == "FirstStageResults":  # linearmodels' has one for each predictor
        models = list(copy(models).individual.values())
    if not _is_collection(models):
        return {"(1)": models}
    if not isinstance(models, Mapping):
        models = {f"({number})": result for number, result in enumerate(models, 1)}
    if not models:
        raise OptionError("models is empty. Pass a fitted result, or a list or dict of them.")
    results = {key if isinstance(key, str) else str(key): result for key, result in models.items()}
    if len(results) < len(models):
        raise OptionError("Two models have names that print alike. Give each its own name.")
    return results


def _what_was_passed(item: Any) -> str:
    """Describe something that is no known result: a plain value as itself, others by class."""
    if isinstance(item, str | int | float | None):
        return repr(item)[:LONGEST_QUOTE]
    return type(item).__name__


def read_all(models: Any) -> dict[str, Fit]:
    """Read each of several results. An error says which of them caused it."""
    fits = {}
    for name, result in named(models).items():
        try:
            fits[name] = read(result)
        except SmreportError as error:
            culprit = f"Model {name!r}"
            if not adapter_for(_model_class(result)):
                culprit += f" ({_what_was_passed(result)})"
            raise type(error)(f"{culprit}: {error}") from None
    return fits
