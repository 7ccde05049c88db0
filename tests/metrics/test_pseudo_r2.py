"""Pseudo-R² measures, against SciPy's distributions."""

import numpy as np
import pytest
from scipy import stats
from zoo import (
    F,
    L,
    glm,
    simulated,
)


@pytest.mark.parametrize(
    ("link", "errors"),
    [(L.Probit(), stats.norm), (L.CLogLog(), stats.gumbel_l), (L.LogLog(), stats.gumbel_r)],
)
def test_the_latent_variance_is_that_of_the_links_distribution(link, errors, check):
    result = glm("hit ~ x", simulated(), F.Binomial(link))
    explained = np.var(result.predict(which="linear"), ddof=1)
    check(result, {"r2_mckelvey_zavoina": explained / (explained + errors.var())})
