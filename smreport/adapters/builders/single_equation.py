"""Builds the parts of a Fit that every model with one linear predictor has in common."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from smreport.adapters.statsmodels.source import Source, unweighted
from smreport.model.capabilities import Design
from smreport.model.fit import Fit, Flaws
from smreport.model.link import Link
from smreport.model.parameters import Aliasing, Equation, Meaning, Parameters, Ratio, places_of
from smreport.model.predictor import Mean, Predictor, Sampler
from smreport.numerics.arrays import Array, Index, Mask, Matrix, pick
from smreport.numerics.basis import Basis


class Identification(NamedTuple):
    """Which of a design's coefficients the data determine. By default they determine them all."""

    rank: int
    aliased: Mask | None = None
    aliasing: Sequence[Aliasing] = ()
    diverging: Mask | None = None  # those that separation sends to infinity

    @classmethod
    def of(cls, basis: Basis) -> Self:
        if basis.rank == len(basis.norms):
            return cls(basis.rank)
        return cls(basis.rank, basis.aliased, Aliasing.of(basis))


@dataclass(frozen=True, eq=False, kw_only=True)
class SingleEquation:
    """A model whose mean is the inverse link of Xβ plus any offset, with β first in its parameters.

    `covariance` is a function because a verb that prints no coefficient need not pay for it.
    """

    source: Source
    link: Link
    family: Hashable  # only models of equal families can be nested
    identification: Identification
    covariance: Callable[[], Array]
    ratio: Ratio | None = None
    uses: Sequence[str] = ()  # the per-row arguments that the model honours
    sampler: Sampler = unweighted
    kept: Index | None = None  # the rows that count, where some have a weight of zero
    n: float | None = None  # where frequency weights make it other than the number of rows
    effective_rank: float | None = None  # where constraints or a penalty lower it
    extra_k: int = 0  # parameters beyond β, which spend no residual degrees of freedom
    test_df: float | None = None  # of the library's t tests, where that is not `df_resid`

    @cached_property
    def matrix(self) -> Matrix:
        return self.source.matrix if self.kept is None else self.source.matrix[self.kept]

    @cached_property
    def offset(self) -> Array | None:
        offset = self.source.offset(self.uses)
        return offset if self.kept is None else pick(offset, self.kept)

    @property
    def model_df(self) -> float:
        return self.identification.rank if self.effective_rank is None else self.effective_rank

    @property
    def df_resid(self) -> float:
        n = len(self.matrix) if self.n is None else self.n
        return float(n - self.model_df)

    def parameters(self) -> Parameters:
        """Return all the parameters, with an equation that shows β."""
        source = self.source
        meaning = Meaning(ratio=self.ratio)
        main = Equation(source.terms.columns, np.arange(source.size), meaning, lambda: self.matrix)
        return Parameters(
            source.params,
            self.covariance(),
            [main],
            df=source.inference_df(self.df_resid if self.test_df is None else self.test_df),
            aliasing=self.identification.aliasing,
            diverging=places_of(self.identification.diverging),
        )

    def design(self, **fields: Any) -> Design:
        """Return the design, with any further fields of `Design`."""
        return Design(
            matrix=lambda: self.matrix,
            rank=self.identification.rank,
            terms=lambda: self.source.terms,
            family=self.family,
            has_constant=lambda: self._has_constant,
            places=np.arange(self.source.size)[None],
            offset=self.offset,
            **fields,
        )

    @cached_property
    def _has_constant(self) -> bool:
        """Say whether the columns span a constant, as a full set of dummies does."""
        column = self.source.model.data.const_idx
        if column is not None:
            return bool(self.source.matrix[0, column])
        return Basis(self.matrix).spans(np.ones(len(self.matrix)))

    def predictor(self, **fields: Any) -> Predictor:
        """Return the predictor, with any further fields of `Predictor`."""
        return self.source.predictor(
            Mean.through(self.link, self.source.size),
            self.uses,
            matrix=self.matrix,
            offset=self.offset,
            sampler=self.sampler,
            **fields,
        )

    def fit(self, *, converged: bool, **fields: Any) -> Fit:
        """Return a Fit with these parts. `fields` add to them, or take their place."""
        source = self.source
        separated = source.named(self.identification.diverging)
        aliased = source.named(self.identification.aliased)
        parts: dict[str, Any] = {
            "coefficients": self.parameters,
            "k": self.model_df + self.extra_k,
            "df_resid": self.df_resid,
            "flaws": Flaws(converged, separated, aliased),
            "predictor": self.predictor,
        }
        if "design" not in fields:
            parts["design"] = self.design()
        return source.fit(uses=self.uses, **(parts | fields))
