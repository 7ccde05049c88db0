"""Array types, and products with a design that never copy it. `None` weights mean all ones."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Index = NDArray[np.intp]
Mask = NDArray[np.bool_]
Matrix = NDArray[Any]  # a design, in whichever dtype the user gave it

CACHE_ENTRIES = 100_000  # about as many doubles as fit in the processor's cache
SINGLE_PRECISION = 2e-7  # the relative rounding error of a float32


def floats(values: Any) -> Array:
    """Return the values as an array of doubles, without a copy if they already are."""
    return np.asarray(values, dtype=np.float64)


def is_whole(values: Array) -> bool:
    """Say whether all values are integers, allowing for storage in single precision."""
    nearest = np.rint(values)
    if (nearest == values).all():  # far quicker than allclose
        return True
    return np.allclose(nearest, values, rtol=SINGLE_PRECISION, atol=0)


def is_binary(values: Array) -> bool:
    """Say whether every value is 0 or 1."""
    if values[0] not in (0, 1):  # settles most columns without a pass over them
        return False
    return bool(((values == 0) | (values == 1)).all())


def pick(values: Array | None, rows: Index | Mask | slice) -> Array | None:
    """Return some rows of an optional array."""
    return None if values is None else values[rows]


def all_but(rows: Index, size: int) -> Mask:
    """Return a mask that is true everywhere except at `rows`."""
    mask = np.ones(size, bool)
    mask[rows] = False
    return mask


def times(first: Array | None, second: Array | None) -> Array | None:
    """Multiply two optional sets of weights."""
    if first is None:
        return second
    return weighted(first, second)


def weighted(values: Array, weights: Array | None) -> Array:
    """Multiply the values by optional weights."""
    return values if weights is None else values * weights


def row_blocks(matrix: Matrix) -> Iterator[tuple[slice, Array]]:
    """Yield slices of rows, each with its block in double precision, sized to fit the cache."""
    n, k = matrix.shape
    step = max(4 * k, CACHE_ENTRIES // max(k, 1))
    for start in range(0, n, step):
        rows = slice(start, start + step)
        yield rows, floats(matrix[rows])


def product(matrix: Matrix, vector: Array, offset: Array | None = None) -> Array:
    """Return X b + offset."""
    if matrix.dtype == np.float64:
        result = floats(matrix @ vector)
    else:
        result = np.concatenate([block @ vector for _, block in row_blocks(matrix)])
    if offset is not None:
        result += offset
    return result


def cross(matrix: Matrix, vector: Array) -> Array:
    """Return X'v."""
    is_quick_whole = matrix.size < CACHE_ENTRIES or matrix.flags.f_contiguous
    if matrix.dtype == np.float64 and is_quick_whole:
        return floats(vector @ matrix)
    return floats(sum(vector[rows] @ block for rows, block in row_blocks(matrix)))
