"""Recomputes metrics without each block of rows in turn, for Tukey's jackknife."""

from collections.abc import Sequence

import numpy as np

from smreport.metrics import Metric
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, Index, floats
from smreport.validation.bootstrap import replicate

MOST_JACKKNIFE_ROWS = 1_000_000  # rows times blocks
FEWEST_MERGED_BLOCKS = 10


def jackknife_variance(replicates: Array) -> float:
    """Return Tukey's (g − 1) / g · Σ(θᵢ − θ̄)², from the estimates without each of g blocks."""
    blocks = len(replicates)
    if blocks < 2:
        return np.nan
    return float((blocks - 1) * replicates.var())


def jackknife_blocks(blocks: Index) -> Index:
    """Number blocks from zero without gaps, merging some if a jackknife over all would be slow."""
    most = max(FEWEST_MERGED_BLOCKS, MOST_JACKKNIFE_ROWS // len(blocks))
    merged = blocks % most
    new_numbers = np.cumsum(np.bincount(merged) > 0) - 1
    return np.asarray(new_numbers[merged])


def without_each_block(
    sample: Predictions, metrics: Sequence[Metric], blocks: Index
) -> dict[str, Array]:
    """Return each metric's jackknife replicates, by key. The model is not refitted."""

    def frequencies(left_out: range) -> Array:
        is_kept = floats(blocks[:, None] != left_out)
        return is_kept if sample.frequency is None else is_kept * sample.frequency[:, None]

    return replicate(sample, metrics, int(blocks.max()) + 1, frequencies)
