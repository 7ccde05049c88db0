"""Which designs are found to contain which."""

import pytest
from zoo import LINEAR, F, crime, glm, ols, simulated

import smreport as smr


def test_nesting_is_read_from_the_designs():
    small, large = ols("murder ~ I(poverty + single)"), ols(LINEAR)
    tests = smr.compare([small, large, ols("murder ~ urban")]).tests
    assert len(tests) == 1
    assert tests.statistic[0] == pytest.approx(large.compare_f_test(small)[0])
    assert tests.delta_r2[0] == pytest.approx(large.rsquared - small.rsquared)
    impostor = ols("murder ~ poverty", crime.assign(poverty=crime.urban))
    assert smr.compare([impostor, large]).tests.empty


def test_an_offset_is_nested_in_its_own_coefficient():
    d = simulated()
    fixed, free = glm("count ~ x", d, F.Poisson(), offset=d.z), glm("count ~ x + z", d, F.Poisson())
    assert smr.compare([fixed, free]).tests.statistic[0] == pytest.approx(
        2 * (free.llf - fixed.llf)
    )
    assert smr.compare([fixed, glm("count ~ x + w", d, F.Poisson())]).tests.empty
    robust = glm("count ~ x + z", d, F.Poisson(), {"cov_type": "HC0"})
    assert smr.compare([fixed, robust]).tests.statistic[0] == pytest.approx(
        ((robust.params.z - 1) / robust.bse.z) ** 2
    )


def test_a_shared_offset_is_recognised_in_another_row_order():
    d = simulated()
    shuffled = d.sample(frac=1, random_state=0)
    small = glm("hit ~ x", d, F.Binomial(), offset=d.z)
    large = glm("hit ~ x + w", shuffled, F.Binomial(), offset=shuffled.z)
    tests = smr.compare([small, large]).tests
    assert tests.statistic.tolist() == pytest.approx([2 * (large.llf - small.llf)])
