"""Computing things once, on first use."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class lazy(Generic[T]):
    """`functools.cached_property` without Python 3.11's lock, which all instances share.

    That lock makes threads working on different models wait for each other.
    """

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute, self.name, self.__doc__ = compute, compute.__name__, compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self.name] = self.compute(instance)
        return value


def once(compute: Callable[[], T]) -> Callable[[], T]:
    """`functools.cache` for no arguments, at a tenth of its cost to set up."""
    value: list[T] = []

    def remembered() -> T:
        if not value:
            value.append(compute())
        return value[0]

    return remembered
