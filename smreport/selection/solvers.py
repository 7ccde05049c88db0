"""Says what a search needs from a solver, which finds the loss, −2ℓ, of many subsets at once."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from smreport.numerics.arrays import Array, Index, Mask
from smreport.selection.geometry import Geometry


class Models(NamedTuple):
    """These are solved subsets, with a row for each."""

    subsets: Mask
    loss: Array
    rank: Index

    @classmethod
    def joined(cls, parts: Sequence[Models]) -> Models:
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Mask) -> Models:
        return Models(self.subsets[rows], self.loss[rows], self.rank[rows])


class Solver(Protocol):
    """A solver works on a batch of models, given as `masks` over the design's columns.

    A batch's `state` has a row for each model, with whatever the solver needs to drop one more
    term from it quickly. Times are rough figures for an ordinary processor. They are never
    measured, so the same search is accepted or refused on every machine.
    """

    geometry: Geometry
    seconds_per_drop: float  # for one model

    def start(self, masks: Mask, undecided: Sequence[Index]) -> tuple[Array, Array]:
        """Return the loss and state of each model.

        `undecided` has the columns of each term that will be kept or dropped, in that order.
        """

    def keep(self, state: Array, columns: Index) -> Array:
        """Return the state once the next term, which has these columns, is kept."""

    def drop(self, state: Array, masks: Mask, columns: Index) -> tuple[Array, Array]:
        """Return the loss and state without the next term. `masks` already lack its columns."""

    def from_scratch(self, masks: Mask) -> tuple[Array, Index]:
        """Return the loss and rank of each model, working on its own columns only."""

    def seconds_from_scratch(self, width: int) -> float:
        """Estimate the time that `from_scratch` takes for one model of so many columns."""

    def coefficients(self, masks: Mask) -> tuple[Array, Array]:
        """Return estimates and classical standard errors: zero where absent, NaN where aliased."""
