"""Groups that are computed from a variable, which pandas gives that variable's name."""

import pandas as pd
import pytest
from reading import cells, stubs
from zoo import from_r, ols

import smreport as smr

BIRTHS = from_r("MASS", "birthwt")
LEVELS = {"race": {1: "White", 2: "Black", 3: "Other"}, "smoke": {0: "No", 1: "Yes"}}


def headings(description):
    spanner, names, *_ = cells(description)
    return ["".join(spanner), *names[2:-1]]


@pytest.mark.parametrize("source", [BIRTHS, ols("bwt ~ age + lwt", BIRTHS)])
def test_a_condition_keeps_its_variable_and_is_headed_by_its_range(source):
    description = smr.describe(source, by=BIRTHS.age > 25)
    assert headings(description) == ["age", "14 to 25", "26 to 45"]
    ages = description.to_frame().query("variable == 'age'").set_index("group")["mean"]
    assert ages["True"] == pytest.approx(BIRTHS.age[BIRTHS.age > 25].mean())


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        (BIRTHS.race == 2, ["race", "White and Other", "Black"]),
        (BIRTHS.smoke == 0, ["smoke", "Yes", "No"]),
        (1 - BIRTHS.smoke, ["Grouped by smoke", "0", "1"]),
        (BIRTHS.age.between(20, 30), ["Grouped by age", "False", "True"]),
        (pd.cut(BIRTHS.age, [10, 25, 50]), ["Grouped by age", "(10, 25]", "(25, 50]"]),
        ((BIRTHS.age > 25).rename("Older"), ["Older", "False", "True"]),
    ],
)
def test_a_variables_labels_never_name_other_values(by, expected):
    assert headings(smr.describe(BIRTHS, by=by, levels=LEVELS)) == expected


def test_a_variable_itself_is_left_out_however_it_is_given():
    for by in ("smoke", BIRTHS.smoke, BIRTHS.smoke.astype("category")):
        description = smr.describe(BIRTHS, by=by, levels=LEVELS)
        assert headings(description) == ["smoke", "No", "Yes"]
        assert "smoke, n (%)" not in stubs(description)
