"""A fit's estimating equations, from which a sandwich covariance can be rebuilt."""

from typing import NamedTuple

from smreport.numerics.arrays import Array, Index, Matrix


class Scores(NamedTuple):
    """The weighted least-squares form of the estimating equations.

    Row i's score is wᵢ eᵢ xᵢ, and the bread is (X′WX)⁻¹. `matrix` is free of any absorbed effects.
    `places` are the positions of its coefficients among the fit's parameters. With no `clusters`,
    each row is one.
    """

    matrix: Matrix
    weights: Array | None
    residuals: Array
    places: Index
    clusters: Index | None
    from_parameters: Array | None = None  # as in `Design`
