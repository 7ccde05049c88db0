"""The verb `pool`. The values in `r` are mice's, from referee/hypotheses.R."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from reading import row, words
from zoo import F, L, fitted, from_r, glm, lung, ols, simulated

import smreport as smr
from smreport.estimates.pooled_tests import pooled_test


def imputed(data, name, size):
    rows = np.arange(1, len(data) + 1)
    shifts = [size * np.sin(rows * m) * (rows % 3 == 0) for m in range(1, 6)]
    return [data.assign(**{name: data[name] + shift}) for shift in shifts]


CARS = [ols("mpg ~ wt + hp", d) for d in imputed(from_r("datasets", "mtcars"), "hp", 80)]


def assert_is_mices(fits, expected):
    frame = smr.pool(fits).to_frame()
    columns = {"estimate": "estimate", "std_error": "std.error", "df": "df", "fmi": "lambda"}
    for column, in_r in (columns | {"p_value": "p.value"}).items():
        assert frame[column].tolist() == pytest.approx(expected[in_r], rel=1e-4), column


def test_least_squares_is_pooled_as_in_mice(r):
    assert_is_mices(CARS, r["pool_ols"])


def test_a_logit_is_pooled_as_in_mice(r):
    sets = imputed(from_r("MASS", "birthwt"), "lwt", 50)
    assert_is_mices([smf.logit("low ~ smoke + lwt", d).fit(disp=0) for d in sets], r["pool_logit"])


def test_a_cox_model_is_pooled_as_in_mice(r):
    sets = imputed(lung, "age", 15)
    fits = [smf.phreg("time ~ sex + age", d, status="dead", ties="efron").fit() for d in sets]
    assert_is_mices(fits, r["pool_cox"])
    table = smr.table(smr.pool(fits), style="medical")
    assert "Hazard ratio" in words(table) and row(table, "Events")[0] == "165"


def test_a_combination_has_the_df_of_the_same_coefficient_in_mice(r):
    tested = smr.hypotheses(smr.pool(CARS), "wt + 100 * hp").to_frame().iloc[0]
    expected = [r["pool_sum"][name][1] for name in ("estimate", "std.error", "df")]
    assert [tested.estimate, tested.std_error, tested.df] == pytest.approx(expected)


def test_overdispersed_counts_are_tested_as_mice_tests_quasi_poisson_fits(r):
    quine = from_r("MASS", "quine").assign(x=lambda d: d.Age.str[1].astype(int) + 1)
    pooled = smr.pool([glm("Days ~ Eth + x", d, F.Poisson()) for d in imputed(quine, "x", 2)])
    assert pooled.to_frame().p_value.tolist() == pytest.approx(r["pool_quasi"]["p.value"], rel=1e-3)
    assert "overdispersion in each imputed data set" in words(pooled)


def test_few_clusters_keep_their_correction_and_their_name():
    chicks = from_r("datasets", "ChickWeight")
    errors = {"cov_type": "cluster", "cov_kwds": {"groups": chicks.Chick}}
    pooled = smr.pool([ols("weight ~ Time + C(Diet)", chicks, **errors)] * 2)
    diet = smr.anova(pooled).to_frame().loc["C(Diet)"]
    assert diet.statistic == pytest.approx(7.11547, rel=1e-5)  # clubSandwich's, for one fit
    assert diet.df_resid == pytest.approx(23.9299 * 24.9299 / 26.9299, rel=1e-3)
    assert "clustered by Chick (50 clusters)" in words(pooled)
    assert "fits are identical" in str(pooled)


def test_a_joint_test_does_not_depend_on_units():
    def joint(unit):
        sets = imputed(simulated().assign(x=lambda d: d.x * unit), "x", unit)
        pooled = smr.pool([ols("y ~ x + z", d) for d in sets])
        return smr.hypotheses(pooled, ["x", "z"]).to_frame().loc[0, ["statistic", "df_resid"]]

    assert joint(1e9).tolist() == pytest.approx(joint(1).tolist())


def test_a_level_that_one_set_lacks_is_not_identified():
    data = simulated().assign(g=lambda d: pd.Categorical(d.g))
    pooled = smr.pool([ols("y ~ g + x", data), ols("y ~ g + x", data.query("g != 'c'"))])
    estimates = pooled.to_frame().set_index("term").estimate
    assert estimates.isna().to_dict() == {name: name == "g[T.c]" for name in estimates.index}
    assert "N is their mean" in words(pooled)


def test_mice_results_are_pooled_alike():
    result = fitted("mice")
    columns = ["estimate", "std_error", "df"]
    expected = smr.pool(result.model.results_list).to_frame()[columns]
    assert smr.table(result).to_frame()[columns].to_numpy() == pytest.approx(expected.to_numpy())


def test_a_report_takes_a_pooled_fit():
    assert "pooled over 5 imputations of 32 observations" in words(smr.report(smr.pool(CARS)))


def test_fits_that_differ_are_refused():
    data = simulated()
    first = ols("y ~ x + g", data)
    recoded = data.assign(g=data.g.replace("a", "A"))
    others = {
        "it lacks x": ols("y ~ g", data),
        "it alone has z": ols("y ~ x + g + z", data),
        "another reference level": ols("y ~ x + g", recoded),
        "another response": ols("z ~ x + g", data),
        "not OLS": glm("y ~ x + g", data, F.Gaussian(L.Log())),
        "another kind of standard errors": ols("y ~ x + g", data, cov_type="HC3"),
        "pooled already": fitted("mice"),
    }
    for message, other in others.items():
        with pytest.raises(smr.OptionError, match=message):
            smr.pool([first, other])
    with pytest.raises(smr.OptionError, match="at least two"):
        smr.pool(first)


def test_a_joint_test_is_mices_d1(r):
    (_, large_sample_df), (f, mices_df) = r["pool_joint"]
    tested = smr.hypotheses(smr.pool(CARS), ["wt", "hp"]).to_frame().iloc[0]
    assert tested.statistic == pytest.approx(f)
    assert 0.9 * mices_df < tested.df_resid < mices_df
    no_limit = pooled_test(*variances(CARS), len(CARS), np.inf)
    assert no_limit[1] == pytest.approx(large_sample_df)
    assert pooled_test(*variances(CARS[:3]), 3, np.inf)[1] == pytest.approx(r["pool_joint_few"][1])


def variances(fits):
    within = np.mean([fit.cov_params() for fit in fits], axis=0)
    between = (1 + 1 / len(fits)) * np.cov([fit.params for fit in fits], rowvar=False)
    return within[1:, 1:], between[1:, 1:]


def test_clusters_and_not_rows_limit_the_df():
    data = simulated(4000).assign(school=np.arange(4000) % 400)
    result = ols("y ~ x", data, cov_type="cluster", cov_kwds={"groups": data.school})
    df = smr.pool([result, result]).to_frame().df
    assert df.tolist() == pytest.approx([399 * 400 / 402] * 2, rel=1e-3)  # Barnard and Rubin's


def test_a_subgroups_hazard_ratio_is_the_pooled_coefficient_with_it_as_reference():
    def pooled(sex):
        sets = imputed(lung, "age", 15)
        return smr.pool([smf.phreg(f"time ~ {sex} * age", d, status="dead").fit() for d in sets])

    columns = ["estimate", "lower", "upper", "df"]
    among_women = smr.effects(pooled("C(sex)"), "age", by="sex").to_frame().iloc[1]
    recoded = smr.table(pooled("C(sex, Treatment(2))"), exponentiate=True).to_frame()
    expected = recoded.set_index("term").loc["age"]
    assert among_women[columns].tolist() == pytest.approx(expected[columns].tolist(), rel=1e-5)
