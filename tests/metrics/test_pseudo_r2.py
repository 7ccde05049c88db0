"""Pseudo-R² measures, against SciPy's distributions and statsmodels."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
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


def test_grouped_trials_have_the_mcfadden_r2_of_single_ones(check):
    d = simulated()
    cells = d.groupby(["g", "f"]).hit.agg(hits="sum", trials="size").reset_index()
    grouped = glm("hits + I(trials - hits) ~ g + f", cells, F.Binomial())
    single = smf.logit("hit ~ g + f", d).fit(disp=0)
    check(grouped, {"r2_mcfadden": single.prsquared}, rel=1e-5)
