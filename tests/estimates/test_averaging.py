"""Averages of models that are spelt differently, against the same models spelt alike."""

import numpy as np
import pandas as pd
import pyfixest as pf
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from reading import cells, words
from scipy import stats
from statsmodels.miscmodels.ordinal_model import OrderedModel
from zoo import TIGHT, from_r, ols, quiet, simulated

import smreport as smr

D = simulated()
RELEVELLED = D.assign(g=pd.Categorical(D.g, list("bac")))
BIRTHS = from_r("MASS", "birthwt")


def average(*fits):
    return smr.compare(list(fits), criterion="aic").average()


def test_an_interaction_is_one_whichever_way_it_is_written(engine):
    """The values are those of the same models with the interaction written alike."""
    cars = from_r("datasets", "mtcars")
    frame = average(ols("mpg ~ wt * hp", cars), ols("mpg ~ hp * wt + qsec", cars))
    assert len(frame) == 5
    assert frame.loc["hp:wt"].tolist()[:2] == pytest.approx([0.0278, 0.0074], abs=5e-5)


FITTERS = {
    "ols": lambda terms, d: ols(f"y ~ {terms}", d),
    "multinomial": lambda terms, d: smf.mnlogit(f"f ~ {terms}", d).fit(disp=0),
    "cox": lambda terms, d: quiet(smf.phreg(f"w ~ {terms}", d, status=d.hit).fit),
    "ordered": lambda terms, d: quiet(
        OrderedModel.from_formula(f"f ~ {terms}", d).fit, method="newton", disp=0
    ),
    "absorbed": lambda terms, d: quiet(pf.feols, f"y ~ {terms} | school", d, vcov="iid"),
}


@pytest.mark.parametrize("kind", FITTERS)
def test_another_reference_is_converted_to_the_largest_models(kind):
    fit = FITTERS[kind]
    largest = fit("x * g + z", D)
    expected = average(fit("x * g", D), largest)
    pd.testing.assert_frame_equal(average(fit("g * x", RELEVELLED), largest), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("terms", "data"),
    [
        ("x + C(g, Treatment('c'))", D),
        ("x + C(g, Sum)", D),
        ("0 + g + x", D),
        ("I(x / 10) + g", D),
        ("x + g", D.assign(x=D.x - 5)),
        ("renamed + g", D.assign(renamed=D.x)),
        ("x + g", RELEVELLED.sample(frac=1, random_state=0)),
    ],
)
def test_any_spelling_gives_the_same_averages(terms, data):
    largest = ols("y ~ x + g + z", D)
    expected = average(ols("y ~ x + g", D), largest)
    pd.testing.assert_frame_equal(average(ols(f"y ~ {terms}", data), largest), expected)


def test_a_slope_is_not_blended_with_a_difference_of_slopes():
    full = ols("bwt ~ age:C(race) + age:C(smoke)", BIRTHS)
    small = ols("bwt ~ age:C(smoke)", BIRTHS)
    difference = small.params["age:C(smoke)[1]"] - small.params["age:C(smoke)[0]"]
    name = "age:C(smoke)[T.1]"
    weights = np.exp((full.aic - np.array([small.aic, full.aic])) / 2)
    expected = np.average([difference, full.params[name]], weights=weights)
    assert average(small, full).estimate[name] == pytest.approx(expected)


def test_a_trend_and_a_factor_of_one_variable_keep_their_own_rows():
    frame = average(ols("y ~ f + x + z + w", D), ols("y ~ C(f)", D))
    assert {"f", "C(f)[T.2]", "C(f)[T.3]"} <= set(frame.index)


def test_what_has_no_one_coding_is_refused():
    largest = ols("y ~ g + x + z + w + hit + count", D)
    with pytest.raises(smr.UnsupportedModelError, match="'g:x' is coded differently"):
        average(largest, ols("y ~ g * x", RELEVELLED))
    assert "g[T.b]:x" in average(largest, ols("y ~ g * x", D)).index  # the remedy
    arrays = [sm.OLS(D.y.to_numpy(), sm.add_constant(D[name].to_numpy())).fit() for name in "xz"]
    with pytest.raises(smr.UnsupportedModelError, match="'x1' is coded differently"):
        average(*arrays)


def averages_shown(output):
    rows = cells(output)
    start = next(place for place, row in enumerate(rows) if row[:2] == ["Term", "Inclusion"])
    return {row[0]: row[1:] for row in reversed(rows[start:])}


def test_a_report_gives_averaged_odds_ratios_with_intervals():
    """Burnham and Anderson's (2004) average and variance, from plain fits."""
    fits = [smf.logit(f"low ~ smoke{more}", BIRTHS).fit(disp=0) for more in ("", " + age")]
    weights = np.exp(-np.array([fit.bic for fit in fits]) / 2)
    slopes = np.array([fit.params["smoke"] for fit in fits])
    errors = np.array([fit.bse["smoke"] for fit in fits])
    slope = np.average(slopes, weights=weights)
    error = np.sqrt(np.average(errors**2 + (slopes - slope) ** 2, weights=weights))
    lower, upper = np.exp(stats.norm.interval(0.9, slope, error))

    selection = smr.select(fits[1], keep="smoke")
    report = smr.report(selection, exponentiate=True, level=0.9, digits=2, sections="selection")
    shown = averages_shown(report)
    assert shown["Term"] == ["Inclusion", *["Odds ratio", "90% CI"] * 2]
    assert shown["smoke"][1:3] == [f"{np.exp(slope):.2f}", f"[{lower:.2f}, {upper:.2f}]"]
    assert "Odds ratio" in words(smr.select(fits[1], style="medical"))
    assert "Odds ratio" not in words(selection)


def test_each_equation_names_its_own_ratio():
    data = D.assign(count=D["count"] * (D.index % 3 > 0))
    full = quiet(sm.ZeroInflatedPoisson.from_formula("count ~ x + z", data).fit, **TIGHT)
    text = words(smr.report(smr.select(full), exponentiate=True, sections="selection"))
    assert "Zero inflation: odds ratios" in text and "Count: rate ratios" in text
