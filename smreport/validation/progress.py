"""Runs work in steps, with a progress bar that appears only if it turns out to be long."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import ExitStack
from itertools import chain
from typing import Any

PATIENCE = 2.0  # seconds


def progress[T](steps: Iterable[T], total: int, what: str) -> Iterator[T]:
    """Yield the steps, showing a bar for the rest once they have taken a few seconds."""
    remaining = iter(steps)
    start = time.monotonic()
    for done, step in enumerate(remaining, 1):
        yield step
        if time.monotonic() - start > PATIENCE and done < total:
            from tqdm import tqdm  # tqdm.auto warns in a notebook that has no ipywidgets

            yield from tqdm(remaining, what, total, initial=done, leave=False)


def in_batches[T](
    work: Callable[[Any], list[T]], items: Any, size: int, executor: Executor | None, what: str
) -> list[T]:
    """Apply `work`, which takes a slice of the items, to them all. Keep the results in order.

    With an executor, each task has `size` items.
    """
    with ExitStack() as cleanup:
        batches: Iterator[list[T]]
        if executor is None:
            batches = (work(items[start : start + 1]) for start in range(len(items)))
        else:
            futures = []
            for start in range(0, len(items), size):
                future = executor.submit(work, items[start : start + size])
                cleanup.callback(future.cancel)  # so that an interruption frees the workers
                futures.append(future)
            batches = (future.result() for future in futures)
        return list(progress(chain.from_iterable(batches), len(items), what))
