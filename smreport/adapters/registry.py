"""Finds the adapter for a result, by exact class: a subclass may mean something else entirely."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from smreport.errors import OptionError, SmreportError, UnsupportedModelError
from smreport.model.fit import Fit

Adapter = Callable[[Any], Fit]
ADAPTERS: dict[type | str, Adapter] = {}


def adapter_for(kind: type) -> Adapter | None:
    by_name = f"{kind.__module__.partition('.')[0]}.{kind.__name__}"
    return ADAPTERS.get(kind) or ADAPTERS.get(by_name)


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
        if (adapter := adapter_for(like)) is None:
            raise _unsupported(like)
        add(adapter)
    return add


def _model_class(result: Any) -> type:
    return type(getattr(getattr(result, "_results", result), "model", None))


def read(result: Any) -> Fit:
    kind, model = type(result), _model_class(result)
    model = model if hasattr(model, "fit") else kind
    if model is kind and hasattr(kind, "fit") and hasattr(result, "endog"):
        raise UnsupportedModelError(
            f"This {kind.__name__} model has not been fitted. Pass the result of model.fit()."
        )
    adapter = adapter_for(kind) or adapter_for(model)
    if adapter is None:
        raise _unsupported(model)
    return adapter(result)


def _unsupported(kind: type) -> UnsupportedModelError:
    parent = next((base for base in kind.__mro__ if adapter_for(base)), None)
    remedy = (
        f"If it is read just as {parent.__name__} is, call "
        f"smreport.register({kind.__name__}, like={parent.__name__}). "
        if parent
        else "Pass one fitted result. "
    )
    supported = ", ".join(sorted(getattr(known, "__name__", str(known)) for known in ADAPTERS))
    return UnsupportedModelError(
        f"smreport has no adapter for {kind.__name__}. {remedy}Supported models: {supported}. "
        "help(smreport.register) shows how to add another class."
    )


def is_readable(result: Any) -> bool:
    """A registered result may itself be a tuple or a dict."""
    return adapter_for(type(result)) is not None


def named(models: Any) -> dict[str, Any]:
    """One result, a sequence of them or a mapping, by name."""
    items: list[tuple[Any, Any]]
    if hasattr(models, "all_fitted_models"):  # pyfixest's multiple estimation
        models = models.to_list()
    if (
        is_readable(models)
        or isinstance(models, str)
        or hasattr(models, "columns")
        or not isinstance(models, Iterable)
    ):
        return {"(1)": models}
    if isinstance(models, Mapping):
        items = list(models.items())
    else:
        items = [(f"({number})", result) for number, result in enumerate(models, 1)]
    if not items:
        raise OptionError("models is empty. Pass a fitted result, or a list or dict of them.")
    results = {key if isinstance(key, str) else str(key): result for key, result in items}
    if len(results) < len(items):
        raise OptionError("Two models have names that print alike. Give each its own name.")
    return results


def _brief(item: Any) -> str:
    return repr(item)[:40] if isinstance(item, str | int | float | None) else type(item).__name__


def read_all(models: Any) -> dict[str, Fit]:
    fits, results = {}, named(models)
    for name, result in results.items():
        try:
            fits[name] = read(result)
        except SmreportError as error:
            given = "" if adapter_for(_model_class(result)) else f" ({_brief(result)})"
            raise type(error)(f"Model {name!r}{given}: {error}") from None
    return fits
