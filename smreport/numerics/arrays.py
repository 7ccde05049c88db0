"""Array types, and products with a design that never copy it. `None` weights mean all ones."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Index = NDArray[np.intp]
Mask = NDArray[np.bool_]
Matrix = NDArray[Any]  # a design, in whichever dtype the user gave it


def floats(values: Any) -> Array:
    return np.asarray(values, dtype=np.float64)


def is_whole(values: Array) -> bool:
    """Whether all are integers, allowing for a proportion that was stored in single precision."""
    nearest = np.rint(values)
    return bool((nearest == values).all() or np.allclose(nearest, values, rtol=2e-7, atol=0))


def is_binary(values: Array) -> bool:
    return values[0] in (0, 1) and bool(((values == 0) | (values == 1)).all())


def pick(values: Array | None, rows: Index | Mask | slice) -> Array | None:
    return None if values is None else values[rows]


def all_but(rows: Index, size: int) -> Mask:
    mask = np.ones(size, bool)
    mask[rows] = False
    return mask


def times(first: Array | None, second: Array | None) -> Array | None:
    if first is None or second is None:
        return second if first is None else first
    return first * second


def weighted(values: Array, weights: Array | None) -> Array:
    return values if weights is None else values * weights


def row_blocks(matrix: Matrix) -> Iterator[tuple[slice, Array]]:
    """The matrix in double precision, in pieces that fit the processor's cache."""
    rows, columns = matrix.shape
    step = max(4 * columns, 100_000 // max(columns, 1))
    for start in range(0, rows, step):
        block = slice(start, start + step)
        yield block, floats(matrix[block])


def product(matrix: Matrix, vector: Array, offset: Array | None = None) -> Array:
    """X b + offset."""
    if matrix.dtype == np.float64:
        result = floats(matrix @ vector)
    else:
        result = np.concatenate([block @ vector for _, block in row_blocks(matrix)])
    if offset is not None:
        result += offset
    return result


def cross(matrix: Matrix, vector: Array) -> Array:
    """X' v."""
    if matrix.dtype == np.float64 and (matrix.size < 100_000 or matrix.flags.f_contiguous):
        return floats(vector @ matrix)
    return floats(sum(vector[rows] @ block for rows, block in row_blocks(matrix)))
