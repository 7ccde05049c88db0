"""Models of a transformed response, against Jacobians and smearing worked by hand."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from reading import words
from scipy import special
from sklearn import metrics as sk
from zoo import LINEAR, F, crime, firms, fitted, glm, ols, quiet, simulated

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


def test_a_model_in_other_units_has_the_metrics_of_a_plain_refit():
    keys = ["log_likelihood", "null_log_likelihood", "residual_se"]
    rescaled = ols("I(murder * 10) ~ poverty")
    frame = smr.compare([fitted("ols"), rescaled], metrics=keys).to_frame()
    plain = ols("murder ~ poverty")
    expected = [plain.llf, ols("murder ~ 1").llf, np.sqrt(plain.scale)]
    assert frame.loc["(2)", keys].tolist() == pytest.approx(expected)


def test_a_restricted_likelihood_in_other_units_is_that_of_a_plain_refit():
    plain, rescaled = (
        quiet(smf.mixedlm(f"{response} ~ x + t", firms, groups="firm").fit)
        for response in ("y", "I(y * 10)")
    )
    frame = smr.compare([plain, rescaled]).to_frame()
    assert frame.log_likelihood["(2)"] == pytest.approx(plain.llf, rel=1e-4)


def test_smearing_counts_frequencies_as_repeated_rows():
    d = simulated()
    models = [glm(f, d, F.Gaussian(), freq_weights=d.f) for f in ("y ~ x", "np.sqrt(y) ~ x")]
    repeated = d.loc[d.index.repeat(d.f)]
    root = ols("np.sqrt(y) ~ x", repeated)
    smeared = (np.add.outer(root.predict(), root.resid.to_numpy()) ** 2).mean(axis=1)
    expected = sk.root_mean_squared_error(repeated.y, smeared)
    assert smr.compare(models).to_frame().rmse["(2)"] == pytest.approx(expected, rel=1e-9)
