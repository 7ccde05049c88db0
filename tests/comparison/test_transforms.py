"""Models of a transformed response, against Jacobians and smearing worked by hand."""

import numpy as np
import pandas as pd
import pytest
from reading import words
from scipy import special
from zoo import (
    LINEAR,
    crime,
    fitted,
    ols,
)

import smreport as smr

Y = crime.murder.to_numpy()


TRANSFORMS = {
    "log": (np.log(Y), -np.log(Y), np.exp),
    "log10": (np.log10(Y), -np.log(Y * np.log(10)), lambda z: 10**z),
    "log1p": (np.log1p(Y), -np.log1p(Y), np.expm1),
    "square root": (np.sqrt(Y), -np.log(2 * np.sqrt(Y)), np.square),
    "rescaling": (Y / 0.7, np.full(51, -np.log(0.7)), lambda z: 0.7 * z),
    "Box-Cox": (special.boxcox(Y, 0.27), -0.73 * np.log(Y), lambda z: special.inv_boxcox(z, 0.27)),
}


@pytest.mark.parametrize("kind", TRANSFORMS)
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_transformed_responses_get_the_jacobian(kind, dtype):
    values, log_slope, inverse = TRANSFORMS[kind]
    other = ols(LINEAR, crime.assign(murder=values.astype(dtype)))
    orders = [["Plain", "Other"]]
    if kind != "rescaling":  # there, whichever comes first sets the units
        orders.append(["Other", "Plain"])
    for order in orders:
        comparison = smr.compare(
            {name: other if name == "Other" else fitted("ols") for name in order}
        )
        frame = comparison.to_frame().loc["Other"]
        assert frame.aic == pytest.approx(other.aic - 2 * log_slope.sum(), rel=1e-5)
        smeared = np.add.outer(other.predict(), other.resid.to_numpy())
        smeared = inverse(smeared.clip(0) if kind == "square root" else smeared).mean(axis=1)
        assert frame.rmse == pytest.approx(np.sqrt(np.mean((Y - smeared) ** 2)), rel=1e-4)
        assert (
            comparison.best
            and "Jacobian" in words(comparison)
            and kind.removesuffix("10") in words(comparison)
        )


def test_smearing_many_rows_agrees_with_the_whole_average():
    many = pd.DataFrame(np.random.default_rng(0).normal(size=(2500, 2)), columns=["x", "e"])
    many["y"] = (8 + many.x + many.e) ** 2
    root = ols("np.sqrt(y) ~ x", many)
    smeared = (np.add.outer(root.predict(), root.resid.to_numpy()) ** 2).mean(axis=1)
    frame = smr.compare({"plain": ols("y ~ x", many), "root": root}).to_frame()
    assert frame.rmse["root"] == pytest.approx(np.sqrt(np.mean((many.y - smeared) ** 2)), rel=1e-6)
