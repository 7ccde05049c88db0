"""Cox and conditional models. Values named `r` are from referee/survival.R."""

import itertools

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from reading import row, words
from statsmodels.discrete.conditional_models import ConditionalLogit
from zoo import F, fitted, from_r, glm, lung, quiet

import smreport as smr
from smreport.adapters import read
from smreport.diagnostics.proportionality import departing_terms
from smreport.diagnostics.score_test import ScoreTest
from smreport.formula.terms import Column
from smreport.likelihoods.risk_sets import RiskSets

LUNG = lung.assign(
    entry=lambda d: d.age % 7 * 0.6 + d.age % 2 * (d.time // 3) + 0.05, shift=-lung.sex / 2
)
KEYS = ["log_likelihood", "null_log_likelihood", "aic", "bic", "n", "events", "concordance"]


def cox(formula="time ~ age + karno", data=LUNG, fit=None, **options):
    options = {"status": "dead", "ties": "efron"} | options
    return quiet(lambda: smf.phreg(formula, data, **options).fit(**(fit or {})))


CASES = {
    "efron": lambda: fitted("cox"),
    "breslow": lambda: cox("time ~ C(sex) + age", ties="breslow"),
    "strata": lambda: cox(strata="sex"),
    "entry": lambda: cox(strata="sex", entry="entry"),
    "offset": lambda: cox(offset="shift"),
}


@pytest.mark.parametrize("name", CASES)
def test_metrics_and_residuals_are_coxphs(name, r):
    result, expected = CASES[name](), r["cox"][name]
    assert dict(smr.evaluate(result, KEYS)) == pytest.approx({key: expected[key] for key in KEYS})
    diagnosis, residuals = smr.diagnose(result), read(result).residuals()
    assert diagnosis.to_frame().statistic["proportional_hazards"] == pytest.approx(expected["zph"])
    assert diagnosis.observations.normal_score[:6].tolist() == pytest.approx(expected["deviance"])
    assert np.sum(residuals.scaled_schoenfeld**2, axis=0) == pytest.approx(expected["schoenfeld"])
    shift = np.array(expected["dfbeta"])
    distance = shift @ np.linalg.solve(result.cov_params(), shift) / 2
    assert diagnosis.observations.cooks_distance.iloc[4] == pytest.approx(distance, 1e-5)


def test_bic_prime_counts_the_events(r):
    expected = r["cox"]["efron"]
    ratio = 2 * (expected["log_likelihood"] - expected["null_log_likelihood"])
    found = smr.evaluate(fitted("cox"))
    assert found["bic_prime"] == pytest.approx(2 * np.log(165) - ratio)
    assert not {"r2", "rmse", "mae", "auc"} & set(found)


def test_hazard_ratios_stand_beside_odds_ratios():
    logit = glm("dead ~ C(sex) + age", lung, F.Binomial())
    table = smr.table([fitted("cox"), logit], exponentiate=True)
    assert row(table, "2")[0] == "0.599"  # R 4.5: 0.598566
    assert "Hazard ratioOdds ratio" in words(table) and "not a partial one" in words(table)
    assert "the estimated hazard ratio is 0.599" in words(smr.report(fitted("cox")))


def test_clustered_errors_survive_rows_that_were_never_at_risk(r):
    early = lung.assign(time=lung.time.where(lung.index != 2, 1))
    result = cox("time ~ sex", early, {"groups": early.age}, ties="breslow")
    assert smr.table(result).to_frame().std_error[0] == pytest.approx(
        r["cox_clustered"]["std_error"]
    )
    assert "clustered by age (42 clusters)" in words(smr.table(result))


def test_clustered_errors_follow_efrons_ties():
    # R: coxph(Surv(ceiling(time / 90), status) ~ age + sex, cancer, cluster = inst)
    cancer = from_r("survival", "cancer").assign(dead=lambda d: d.status - 1)
    known = cancer.dropna(subset="inst")
    formula = "np.ceil(time / 90) ~ age + sex"
    table = smr.table(cox(formula, known, {"groups": known.inst}))
    assert table.to_frame().std_error.tolist() == pytest.approx([0.00734, 0.13118], abs=5e-6)
    assert "statsmodels' use Breslow's" in words(table)
    with pytest.raises(smr.UnsoundFitError, match="groups has missing values"):
        smr.table(cox(formula, cancer, {"groups": cancer.inst}))


@pytest.mark.parametrize("options", [{}, {"strata": "sex", "entry": "entry"}, {"offset": "shift"}])
def test_clustered_errors_under_breslows_ties_are_the_fits_own(options):
    data = LUNG.dropna(subset="karno").assign(time=lambda d: d.time + 30)
    data = data.assign(time=np.ceil(data.time / 30) * 30)
    result = cox(data=data, fit={"groups": data.age}, ties="breslow", **options)
    table = smr.table(result)
    assert table.to_frame().std_error.tolist() == pytest.approx(result.bse)
    assert "Efron" not in words(table)


def test_every_table_and_report_says_what_the_strata_are():
    result = cox(strata="sex")
    for shown in (
        smr.table(result),
        smr.table(result, crude=True),
        smr.evaluate(result),
        smr.diagnose(result),
        smr.compare([cox("time ~ age", strata="sex"), result]),
        smr.report(result),
        smr.report(result, sections=["reading"]),
    ):
        assert "stratified by sex (2 strata)" in words(shown)
    beside = smr.table({"Plain": cox(), "Split": result}, labels={"sex": "Gender"})
    assert "“Split”: The baseline hazard is stratified by Gender" in words(beside)
    assert "stratified" not in words(smr.table(cox()))


def test_strata_that_are_no_column_are_counted():
    assert "stratified, with 3 strata" in words(smr.table(cox(strata=np.arange(len(LUNG)) % 3)))
    of_arrays = sm.PHReg(LUNG.time, LUNG[["age"]], LUNG.dead, strata=LUNG.sex).fit()
    assert "stratified, with 2 strata" in words(smr.table(of_arrays))


def test_a_later_clustered_fit_does_not_relabel_a_classical_one():
    plain = cox("time ~ age")
    plain.model.fit(groups=LUNG.sex)
    assert read(plain).errors.kind.name == "CLASSICAL"


@pytest.mark.parametrize(
    "other",
    [
        lambda: cox("time ~ age", strata="sex"),
        lambda: cox("time ~ age", entry="entry"),
        lambda: cox("time ~ age", ties="breslow"),
        lambda: cox("I(time + 365 * age) ~ age"),
    ],
)
def test_other_risk_sets_are_not_ranked_together(other):
    comparison = smr.compare([fitted("cox"), other()])
    assert comparison.best is None and "strata or risk sets differ" in words(comparison)


def test_the_unit_of_time_and_the_order_of_rows_do_not_matter():
    comparison = smr.compare([cox("I(time / 7) ~ age", LUNG[::-1]), fitted("cox")])
    assert comparison.best == "(2)"
    assert comparison.tests.statistic[0] == pytest.approx(
        2 * (fitted("cox").llf - cox("time ~ age").llf)
    )


def test_crude_ratios_and_shared_rows_are_plain_refits():
    known, options = LUNG.dropna(subset="karno"), {"strata": "sex", "entry": "entry"}
    expected = cox("time ~ age", known, **options).params[0]
    crude = smr.table(cox(**options), crude=True).to_frame()
    shared = smr.table(
        [cox("time ~ age", **options), cox(**options)], common_sample=True
    ).to_frame()
    assert [crude.estimate[0], shared.estimate[0]] == pytest.approx([expected] * 2)


def test_a_group_with_no_events_has_no_finite_ratio():
    spared = LUNG.assign(spared=1 * ((LUNG.dead == 0) & (LUNG.age < 60)))
    assert row(smr.table(cox("time ~ age + spared", spared)), "spared") == ["not finite‡"]


def test_a_status_of_one_and_two_is_refused():
    with pytest.raises(smr.UnsoundFitError, match="wrong way round"):
        smr.table(cox(status="status"))


def test_a_penalised_fit_has_estimates_only():
    result = quiet(
        lambda: smf.phreg("time ~ age + sex", lung, status="dead").fit_regularized(alpha=0.01)
    )
    assert smr.table(result).to_frame().estimate.tolist() == pytest.approx(result.params)
    assert dict(smr.evaluate(result)) == {"n": 228}


def test_with_no_censoring_every_row_is_an_event():
    result = sm.PHReg(lung.time.to_numpy(), lung[["age"]].to_numpy()).fit()
    assert smr.evaluate(result)["events"] == 228


@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3, st.booleans(), st.booleans()), min_size=2))
def test_pairs_are_counted_as_by_hand(rows):
    entry, length, risk, event, strata = np.array([*rows, (0, 1, 2, 1, 0)]).T
    time, counts = entry + length, np.zeros(3)
    for i, j in itertools.permutations(range(len(time)), 2):
        outlasts = time[j] > time[i] or (time[j] == time[i] and not event[j])
        if event[i] and strata[i] == strata[j] and entry[j] <= time[i] and outlasts:
            counts += risk[j] < risk[i], risk[j] <= risk[i], 1
    assert RiskSets(time, event == 1, entry, strata, 1.0 * risk).pairs() == tuple(counts)


def test_the_conditional_logit_is_clogits(r):
    expected = {key: r["clogit"][key] for key in KEYS}
    assert dict(smr.evaluate(fitted("clogit"), KEYS)) == pytest.approx(expected, 1e-6)


def test_other_matched_sets_are_not_ranked_together():
    infert = from_r("datasets", "infert")
    shuffled = infert.stratum.where(infert.case == 1, infert.stratum % 83 + 1)
    other = quiet(lambda: ConditionalLogit(infert.case, infert[["induced"]], groups=shuffled).fit())
    assert smr.compare([fitted("clogit"), other]).best is None


def test_the_conditional_poisson_tests_as_one_with_dummies_does():
    epil = from_r("MASS", "epil").groupby("subject").filter(lambda own: own.y.nunique() > 1)
    full, null = (glm(f"y ~ C(subject){more}", epil, F.Poisson()) for more in ("+ V4 + period", ""))
    found = smr.evaluate(fitted("cpoisson"), ["n", "log_likelihood", "null_log_likelihood"])
    gain = found["log_likelihood"] - found["null_log_likelihood"]
    assert (found["n"], gain) == pytest.approx((len(epil), full.llf - null.llf))
    assert "Intervals allow for overdispersion" in words(smr.report(fitted("cpoisson")))


def test_a_term_is_named_only_if_it_is_clear_among_so_many():
    terms = [Column.of_variable(name) for name in "abcd"]
    tests = [ScoreTest(9, p_value, 0.1, 1) for p_value in (0.005, 0.002, 1e-8, 0.5)]
    named = departing_terms(terms, tests)
    assert [factors[0].code for factors in named] == ["c", "b"]  # below 0.01 / 4
