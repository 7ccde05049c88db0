"""effects and means agree with emmeans and marginaleffects. `r` is from referee/effects.R."""

import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from zoo import from_r

import smreport as smr

BIRTHS = from_r("MASS", "birthwt")
LIMITS = ["estimate", "lower", "upper"]


def assert_agrees(output, expected, columns=None, rel=1e-5):
    frame = output.to_frame()
    for column in columns or [name for name in expected if name in frame]:
        assert frame[column].tolist() == pytest.approx(expected[column], rel=rel), column


def test_a_mixed_model(r):
    expected = r["effects"]["mixed"]
    growth = from_r("nlme", "Orthodont")
    result = smf.mixedlm("distance ~ age * Sex", growth, groups="Subject").fit(gtol=1e-9)
    close = {"rel": 1e-3}
    means = smr.means(result, "Sex", inference="corrected")
    assert_agrees(means, expected["means"], **close)
    at_ages = smr.effects(result, "Sex", at={"age": [8, 14]}, inference="corrected")
    assert_agrees(at_ages, expected["at_ages"], **close)
    slopes = smr.effects(result, "age", by="Sex", inference="corrected")
    assert_agrees(slopes, expected["slopes"], ["std_error", *LIMITS], **close)


def test_tukeys_adjustment_with_satterthwaites_df(r):
    expected = r["effects"]["mixed"]["tukey"]
    stools = from_r("nlme", "ergoStool")
    result = smf.mixedlm("effort ~ Type", stools, groups="Subject").fit(gtol=1e-9)
    pairs = smr.effects(result, "Type", pairwise=True, inference="corrected").to_frame()
    # emmeans takes the earlier level less the later.
    assert (-pairs.estimate).tolist() == pytest.approx(expected["estimate"], rel=1e-4)
    assert (-pairs.upper).tolist() == pytest.approx(expected["lower"], abs=1e-3)
    assert pairs.p_value.tolist() == pytest.approx(expected["p_value"], rel=1e-2)


def test_a_gee(r):
    expected = r["effects"]["gee"]
    result = smf.gee(
        "resp ~ age * smoke",
        "id",
        from_r("geepack", "ohio"),
        family=sm.families.Binomial(),
        cov_struct=sm.cov_struct.Exchangeable(),
    ).fit()
    close = {"rel": 1e-3}  # geepack estimates the working correlation a little differently
    assert_agrees(smr.means(result, "smoke"), expected["means"], **close)
    assert_agrees(smr.effects(result, "smoke", scale="difference"), expected["difference"], **close)
    assert_agrees(smr.effects(result, "smoke", scale="ratio"), expected["ratio"], **close)
    assert_agrees(smr.effects(result, "smoke", at={"age": [-2, 1]}), expected["at_ages"], **close)


def test_weighted_least_squares(r):
    expected = r["effects"]["weighted"]
    result = smf.wls("bwt ~ smoke * C(race) + age", BIRTHS, weights=BIRTHS.lwt).fit()
    assert_agrees(smr.means(result, "race"), expected["means"])
    assert_agrees(smr.effects(result, "smoke"), expected["difference"])
    by_race = smr.effects(result, "smoke", by="race")
    assert_agrees(by_race, expected["by_race"])
    assert by_race.interaction.p_value.tolist() == pytest.approx(expected["interaction"])


def test_frequency_weights(r):
    expected = r["effects"]["frequencies"]
    housing = from_r("MASS", "housing").assign(high=lambda d: (d.Sat == "High") * 1)
    result = smf.glm(
        "high ~ Infl * Cont + Type",
        housing,
        family=sm.families.Binomial(),
        freq_weights=housing.Freq,
    ).fit()
    in_order = {"Cont": ["Low", "High"]}
    assert_agrees(smr.means(result, at=in_order), expected["means"])
    assert_agrees(smr.means(result, at=in_order, balanced=True), expected["balanced"])
    difference = smr.effects(result, "Cont", reference="Low", scale="difference")
    assert_agrees(difference, expected["difference"])


def test_an_exposure(r):
    expected = r["effects"]["exposure"]
    ships = from_r("MASS", "ships").query("service > 0")
    result = smf.glm(
        "incidents ~ type + C(year) + C(period)",
        ships,
        family=sm.families.Poisson(),
        exposure=ships.service,
    ).fit()
    as_fitted = {"inference": "fit"}  # R does not scale by the dispersion
    assert_agrees(smr.means(result, "type", **as_fitted), expected["counts"])
    assert_agrees(smr.means(result, "type", balanced=True, **as_fitted), expected["balanced"])
    assert_agrees(smr.effects(result, "type", **as_fitted), expected["ratios"])
    difference = smr.effects(result, "period", scale="difference", **as_fitted)
    assert_agrees(difference, expected["count_difference"])


def test_a_spline(r, engine):
    expected = r["effects"]["spline"]
    result = smf.logit("low ~ bs(lwt, df=4) + smoke", BIRTHS).fit(disp=0)
    assert_agrees(smr.means(result, at={"lwt": [100, 120, 150, 200]}), expected["means"])
    assert_agrees(smr.effects(result, "lwt", scale="difference"), expected["slope"], rel=1e-4)
    against = smr.effects(result, "lwt", reference=120, at={"lwt": [100, 150, 200]})
    assert_agrees(against, expected["against_120"])


def test_hazard_ratios_in_subgroups(r):
    expected = r["effects"]["cox"]
    veterans = from_r("survival", "veteran")
    result = smf.phreg("time ~ C(trt) * celltype + karno", veterans, status=veterans.status).fit()
    by_cell = smr.effects(result, "trt", by="celltype")
    assert_agrees(by_cell, expected["by_cell"])
    assert by_cell.interaction.p_value.tolist() == pytest.approx(expected["interaction"], rel=1e-5)
