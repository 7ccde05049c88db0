"""A progress bar that appears only when the work turns out to be long."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import ExitStack
from itertools import chain
from typing import Any

PATIENCE = 2.0  # seconds


def progress[T](steps: Iterable[T], total: int, what: str) -> Iterator[T]:
    remaining, start = iter(steps), time.monotonic()
    for done, step in enumerate(remaining, 1):
        yield step
        if time.monotonic() - start > PATIENCE and done < total:
            from tqdm import tqdm  # tqdm.auto warns in a notebook that has no ipywidgets

            yield from tqdm(remaining, what, total, initial=done, leave=False)


def in_batches[T](
    work: Callable[[Any], list[T]], items: Any, size: int, executor: Executor | None, what: str
) -> list[T]:
    """`work` takes a slice of the items. Each of an executor's tasks has `size` of them."""
    with ExitStack() as cleanup:
        batches: Iterator[list[T]] = (work(items[at : at + 1]) for at in range(len(items)))
        if executor is not None:
            futures = [
                executor.submit(work, items[at : at + size]) for at in range(0, len(items), size)
            ]
            for future in futures:
                cleanup.callback(future.cancel)  # so that an interruption frees the workers
            batches = (future.result() for future in futures)
        return list(progress(chain.from_iterable(batches), len(items), what))
