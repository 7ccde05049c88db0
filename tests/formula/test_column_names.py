"""Factors and levels are read from a column's name, and other names are left whole."""

import pytest

from smreport.formula.column_names import column_named


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Intercept", []),
        ("C(g)[T.a:b]:np.log(x)", [("C(g)", "a:b"), ("np.log(x)", None)]),
        ("C(year)[T.-2.0]", [("C(year)", "-2")]),
        ("C(dose)[2.5]", [("C(dose)", "2.5")]),
        ("Income (USD): net", [("Income (USD): net", None)]),
    ],
)
def test_codes_and_levels(name, expected):
    assert [(factor.code, factor.level) for factor in column_named(name).factors] == expected
