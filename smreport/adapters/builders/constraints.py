"""A result of fit_constrained is the plain model on its free directions, with an offset."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import linalg

from smreport.adapters.builders.audit import Audit, audit
from smreport.adapters.builders.single_equation import Identification
from smreport.adapters.statsmodels.source import Source
from smreport.formula.terms import Terms
from smreport.likelihoods.glm import Glm
from smreport.model.capabilities import Design
from smreport.model.parameters import Aliasing
from smreport.numerics.arrays import Array, Mask, floats
from smreport.numerics.basis import Basis

# Below these sizes, a number is only rounding error.
ZERO_ENTRY = 1e-12  # of the free directions
ZERO_LOADING = 1e-9  # of a coefficient on some of them
ZERO_OFFSET = 1e-10


@dataclass(frozen=True, eq=False)
class Constraints:
    """Linear restrictions Rβ = q. `free` is an orthonormal basis of the null space of R."""

    free: Array

    @classmethod
    def of(cls, source: Source) -> Constraints | None:
        given = vars(source.raw).get("constraints")
        if given is None:
            return None
        restrictions = given.coefs if hasattr(given, "coefs") else given.constraint_matrix
        return cls(floats(linalg.null_space(restrictions)))

    @property
    def count(self) -> int:
        coefficients, directions = self.free.shape
        return int(coefficients - directions)

    def without_fixed(self, covariance: Array) -> Array:
        """Clear the rounding error from the variances of coefficients that were set."""
        is_free = np.abs(self.free).max(axis=1, initial=0) >= ZERO_ENTRY
        return np.where(np.outer(is_free, is_free), covariance, 0)

    def audit(self, source: Source, glm: Glm) -> Audit:
        """Audit the model on its free directions, and state the result for the coefficients."""
        reduced, converged = audit(source, glm, source.matrix @ self.free, None)
        identification = Identification(
            rank=reduced.rank,
            aliased=self._moved_by(reduced.aliased),
            aliasing=[self._in_coefficients(aliasing) for aliasing in reduced.aliasing],
            diverging=self._moved_by(reduced.diverging),
        )
        return Audit(identification, converged)

    def _moved_by(self, directions: Mask | None) -> Mask | None:
        """Mark the coefficients that change along any of the marked free directions."""
        if directions is None:
            return None
        return np.asarray(np.abs(self.free) @ directions > ZERO_LOADING)

    def _in_coefficients(self, aliasing: Aliasing) -> Aliasing:
        """Restate aliasing among the free directions as aliasing among the coefficients."""
        size = len(self.free)
        null_space = self.free @ (aliasing.null_space / aliasing.norms[:, None])
        return Aliasing(np.arange(size), linalg.orth(null_space), np.ones(size))

    def design(self, unconstrained: Design, params: Array) -> Design:
        """Return the design of the free directions. What the constraints impose is an offset."""
        matrix = floats(unconstrained.matrix())
        reduced = matrix @ self.free
        imposed = matrix @ (params - self.free @ (params @ self.free))

        def has_constant() -> bool:
            """Say whether the intercept-only model is nested in this one."""
            basis = Basis(reduced)
            imposes_nothing = np.abs(imposed).max() < ZERO_OFFSET or basis.spans(imposed)
            return basis.spans(np.ones(len(imposed))) and imposes_nothing

        return replace(
            unconstrained,
            matrix=lambda: reduced,
            terms=lambda: Terms([]),
            has_constant=cache(has_constant),
            offset=imposed if unconstrained.offset is None else imposed + unconstrained.offset,
            from_parameters=self.free.T,
            is_constrained=True,
        )
