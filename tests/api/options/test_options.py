"""An option is honoured or refused, and never ignored."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from reading import row, stubs
from sklearn.model_selection import KFold
from zoo import LINEAR, crime, fitted, ols

import smreport as smr

A, B = ols("murder ~ poverty"), fitted("ols")


@pytest.mark.parametrize(
    ("verb", "options", "message"),
    [
        (smr.table, {"standardize": "no"}, "True or False"),
        (smr.table, {"standardize": [True]}, "1 values for 2 models"),
        (smr.table, {"exponentiate": {"(3)": True}}, "Unknown model"),
        (smr.table, {"common_sample": "yes"}, "True or False"),
        (smr.table, {"notes": False}, "text"),
        (smr.table, {"notes": True}, "text"),
        (smr.table, {"labels": {"am": {0: "A"}}}, "to text"),
        (smr.table, {"rows": ["No", "Yes"]}, "a dict"),
        (smr.table, {"column_groups": ["A"]}, "a dict"),
        (smr.table, {"keep": True}, "terms"),
        (smr.table, {"caption": ["a"]}, "text"),
        (smr.table, {"stars": "yes"}, "levels"),
        (smr.table, {"templates": 3}, "folder"),
        (smr.compare, {"groups": "urban"}, "no effect without folds"),
        (smr.compare, {"repeats": 3}, "no effect without folds"),
        (smr.compare, {"folds": True}, "a number from 2"),
        (smr.report, {"sections": ["metrics"], "folds": 5}, "validation"),
        (smr.report, {"sections": ["metrics"], "data": crime}, "validation"),
        (smr.report, {"sections": ["models"], "ci": 0.9}, "metrics"),
        (smr.report, {"groups": "urban"}, "no effect"),
        (smr.cross_validate, {"repeats": 10**6}, "1,000"),
        (smr.cross_validate, {"executor": 4}, "Executor"),
        (smr.evaluate, {"ci": 0.9, "resamples": 10**9}, "1,000,000"),
        (smr.evaluate, {"resamples": 500}, "no effect without ci"),
    ],
)
def test_bad_options_are_refused(verb, options, message):
    with pytest.raises(smr.OptionError, match=message):
        verb(B if verb is smr.evaluate else [A, B], **options)


@pytest.mark.parametrize("verb", [smr.table, smr.compare, smr.report, smr.cross_validate])
def test_models_outside_a_list_are_refused(verb):
    with pytest.raises(smr.OptionError, match="one list"):
        verb(A, B)


def test_every_option_is_in_the_signature_and_the_help():
    shared = inspect.signature(smr.report).parameters
    for verb in (
        smr.evaluate,
        smr.compare,
        smr.table,
        smr.diagnose,
        smr.cross_validate,
        smr.report,
    ):
        first, *others = inspect.signature(verb).parameters
        assert set(others) <= set(shared) and first in ("result", "models")
        assert all(f"\n{name}\n" in verb.__doc__ for name in [first, *others])


def test_scales_can_differ_by_model():
    for flags in ([False, True], {"(2)": True}, np.array([False, True])):
        frame = smr.table([B, B], standardize=flags).to_frame().query("term == 'single'")
        slope = B.params.single
        expected = [slope, slope * crime.single.std() / crime.murder.std()]
        assert frame.estimate.tolist() == pytest.approx(expected)


def test_labels_may_be_a_series_and_folds_may_be_pairs():
    assert "Poor" in stubs(smr.table(B, labels=pd.Series({"poverty": "Poor"})))
    pairs, splitter = (smr.cross_validate(B, folds=f) for f in (KFold(3).split(crime), KFold(3)))
    assert pairs.predictions.equals(splitter.predictions)


def test_a_table_takes_common_sample_and_own_rows_see_the_refit():
    gaps = crime.assign(urban=crime.urban.where(crime.white > 60))
    models, plain = [ols(LINEAR, gaps), ols("murder ~ urban", gaps)], ols(LINEAR, gaps.dropna())
    rows = {"Rows": lambda fit: int(fit.nobs), "Start": lambda fit: fit.params["Intercept"]}
    for verb in (smr.table, smr.report):
        output = verb(models, common_sample=True, rows=rows)
        assert row(output, "Rows") == [f"{plain.nobs:.0f}"] * 2
        assert row(output, "Start")[0] == f"−{-plain.params.Intercept:.3f}"


def test_findings_pickle():
    outputs = [smr.evaluate(B, ci=0.9), smr.compare([A, B], folds=3), smr.cross_validate([A, B])]
    for output in outputs:
        restored = pickle.loads(pickle.dumps(output))
        assert restored.to_html() == output.to_html() and restored.notes == output.notes
        assert restored.to_frame().equals(output.to_frame())
    comparison = pickle.loads(pickle.dumps(outputs[1]))
    assert comparison.best == "(2)" and len(comparison.tests) == 1 and comparison.plot().axes


def test_an_argument_given_twice_is_refused():
    with pytest.raises(smr.OptionError, match="metrics twice"):
        smr.evaluate(B, ["r2"], metrics=["mae"])
