"""Rows that are not people: visits, and intervals of follow-up."""

import pickle

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from reading import cells, row, stubs, words
from zoo import from_r, quiet

import smreport as smr

CHICKS = from_r("datasets", "ChickWeight")
LUNG = from_r("survival", "cancer").assign(died=lambda d: d.status - 1)
HEART = from_r("survival", "heart")


def totals(description, group="All"):
    return description.to_frame().set_index("group").loc[[group]].iloc[0]


def reverse_median(time, event):
    return sm.SurvfuncRight(time, 1 - event).quantile(0.5)


def heart_fit(**options):
    model = smf.phreg("stop ~ age + transplant", HEART, status=HEART.event, entry=HEART.start)
    return quiet(model.fit, **options)


@pytest.mark.parametrize("model", [smf.gee, smf.mixedlm])
def test_visits_are_told_from_subjects(model):
    result = quiet(model("weight ~ Time", groups="Chick", data=CHICKS).fit)
    by_diet = smr.describe(result, by="Diet")
    assert "(578 rows)" in words(by_diet) and "n = " not in words(by_diet)
    assert row(by_diet, "Groups (Chick)")[:5] == ["50", "20", "10", "10", "10"]
    assert totals(by_diet, "1")[["n", "n_groups"]].tolist() == [220, 20]
    assert row(smr.describe(result), "Groups (Chick)")[0] == "50"
    assert "counted in every column" in words(smr.describe(result, by=CHICKS.Time > 10))


def test_a_cox_model_has_events_person_time_and_median_follow_up():
    """Sums from pandas, and medians from statsmodels' Kaplan–Meier curve."""
    description = smr.describe(
        quiet(smf.phreg("time ~ age + sex", LUNG, status="died").fit), by="sex"
    )
    names = ["events", "person_time", "median_follow_up"]
    assert totals(description)[names].tolist() == [165, LUNG.time.sum(), 588]
    assert reverse_median(LUNG.time, LUNG.died) == 588
    women = LUNG[LUNG.sex == 2]
    expected = [women.died.sum(), women.time.sum(), reverse_median(women.time, women.died)]
    assert totals(description, "2")[names].tolist() == expected
    assert "time, mean (SD)" not in stubs(description) and "(n = 228)" in words(description)
    assert cells(pickle.loads(pickle.dumps(description))) == cells(description)


def test_intervals_are_joined_into_people():
    people = HEART.groupby("id").agg(time=("stop", "max"), event=("event", "max"))
    description = smr.describe(heart_fit(groups=HEART.id), by="transplant")
    names = ["n", "n_groups", "events", "person_time", "median_follow_up"]
    expected = [172, 103, 75, people.time.sum(), reverse_median(people.time, people.event)]
    assert totals(description)[names].tolist() == expected
    assert np.isnan(totals(description, "1").median_follow_up)  # they began in the other column


@pytest.mark.parametrize("groups", [None, HEART.surgery])
def test_intervals_of_unknown_people_have_no_median(groups):
    description = smr.describe(heart_fit(groups=groups), style="medical")
    assert "(172 rows)" in words(description) and "Median follow-up" not in stubs(description)
    assert totals(description).person_time == (HEART.stop - HEART.start).sum()


def test_a_curve_that_stays_at_one_half_has_its_median_in_the_middle():
    """By hand: four are followed for 2, 4, 6 and 8, after both of the events."""
    time = np.array([1, 1.5, 2, 4, 6, 8])
    result = sm.PHReg(time, np.array([[1.0, 0, 0, 1, 0, 1]]).T, (time < 2).astype(int)).fit()
    assert totals(smr.describe(result)).median_follow_up == 5


def test_a_predictor_named_event_and_an_arm_that_is_the_only_predictor():
    data = LUNG.assign(Event=LUNG.sex - 1)
    result = quiet(smf.phreg("time ~ Event", data, status="died").fit)
    assert totals(smr.describe(result))[["mean", "events"]].tolist() == [90 / 228, 165]
    assert totals(smr.describe(result, by="Event"), "1").events == 53
    assert "time" in stubs(smr.describe(result, keep="time"))
