"""Silence for our own calls into statsmodels, whose outcome we read and report ourselves."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

_FILTERS = threading.RLock()  # warning filters belong to the whole process


@contextmanager
def quietly() -> Iterator[None]:
    """Ignore warnings, one thread at a time, so that the user's filters are always restored."""
    with _FILTERS, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield
