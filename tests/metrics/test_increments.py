"""The within R², against plain fits of the fixed effects alone."""

import numpy as np
import pytest
from zoo import (
    F,
    glm,
    ols,
    simulated,
)


def test_within_r2_keeps_the_weights_and_the_offset(check):
    d = simulated()
    full, effects_alone = (
        glm(formula, d, F.Gaussian(), var_weights=d.w, offset=d.z)
        for formula in ("y ~ x + C(school)", "y ~ C(school)")
    )
    check(full, {"r2_within": 1 - full.deviance / effects_alone.deviance})


@pytest.mark.parametrize(("levels", "effects"), [(9, "y ~ g + C(unit)"), (10, "y ~ C(unit)")])
def test_ten_levels_set_a_factor_apart_from_small_ones(levels, effects, check):
    d = simulated().assign(unit=np.arange(200) % levels)
    result = ols("y ~ x + g + C(unit)", d)
    check(result, {"r2_within": 1 - result.ssr / ols(effects, d).ssr})
