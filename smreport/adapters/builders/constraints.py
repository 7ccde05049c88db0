"""A result of fit_constrained is the plain model on its free directions, with an offset."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import linalg

from smreport.adapters.builders.audit import Audit, audit
from smreport.adapters.statsmodels.source import Source
from smreport.formula.terms import Terms
from smreport.likelihoods.glm import Glm
from smreport.model.capabilities import Design
from smreport.model.parameters import Aliasing
from smreport.numerics.arrays import Array, floats
from smreport.numerics.basis import Basis


@dataclass(frozen=True, eq=False)
class Constraints:
    free: Array  # an orthonormal basis of the changes in the coefficients that they allow

    @classmethod
    def of(cls, source: Source) -> Constraints | None:
        given = vars(source.raw).get("constraints")
        if given is None:
            return None
        rows = given.coefs if hasattr(given, "coefs") else given.constraint_matrix
        return cls(floats(linalg.null_space(rows)))

    @property
    def count(self) -> int:
        return int(self.free.shape[0] - self.free.shape[1])

    def without_fixed(self, covariance: Array) -> Array:
        """Clear the rounding error from the variances of coefficients that were set."""
        is_free = np.abs(self.free).max(axis=1, initial=0) >= 1e-12
        return np.where(np.outer(is_free, is_free), covariance, 0)

    def audit(self, source: Source, glm: Glm) -> Audit:
        checked = audit(source, glm, source.matrix @ self.free, None)
        aliased, diverging = (
            None if marks is None else np.abs(self.free) @ marks > 1e-9
            for marks in (checked.aliased, checked.diverging)
        )
        size = len(self.free)
        aliasing = [
            Aliasing(
                np.arange(size), linalg.orth(self.free @ (null / norms[:, None])), np.ones(size)
            )
            for _, null, norms in checked.aliasing
        ]
        return checked._replace(aliased=aliased, diverging=diverging, aliasing=aliasing)

    def design(self, whole: Design, params: Array) -> Design:
        free, matrix = self.free, floats(whole.matrix())
        reduced, imposed = matrix @ free, matrix @ (params - free @ (params @ free))

        def has_constant() -> bool:
            basis = Basis(reduced)
            nothing_imposed = np.abs(imposed).max() < 1e-10 or basis.spans(imposed)
            return basis.spans(np.ones(len(imposed))) and nothing_imposed

        return replace(
            whole,
            matrix=lambda: reduced,
            terms=lambda: Terms([]),
            has_constant=cache(has_constant),
            offset=imposed if whole.offset is None else imposed + whole.offset,
            from_parameters=free.T,
        )
