"""What the plots draw agrees with SciPy, scikit-learn and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from sklearn.metrics import roc_curve
from statsmodels.nonparametric.smoothers_lowess import lowess
from zoo import fitted, ols, simulated

import smreport as smr
from smreport.plots.canvas import new_figure
from smreport.plots.scatter import smoother

D = simulated()


def panel(result, kind):
    return smr.diagnose(result).plot(kind).axes[0]


def test_the_smoother_is_lowess():
    x = np.linspace(0, 6, 100)
    y = np.sin(x) + np.random.default_rng(0).normal(0, 0.2, 100)
    axes = new_figure(3, 3).subplots()
    smoother(axes, x, y)
    drawn_x, drawn_y = axes.lines[0].get_data()
    expected = lowess(y, x, frac=0.7, it=0, xvals=drawn_x)
    assert drawn_y == pytest.approx(expected, abs=0.015)  # its windows are 1% narrower


def test_the_qq_band_holds_95_percent_of_each_order_statistic():
    outline = pd.DataFrame(panel(ols("y ~ x", D), "qq").collections[0].get_paths()[0].vertices)
    band = outline.groupby(0)[1].agg(["min", "max"])
    ranks = np.arange(1, 201)
    assert band.index.to_numpy() == pytest.approx(stats.norm.ppf((ranks - 0.5) / 200))
    expected = stats.norm.ppf(stats.beta.interval(0.95, ranks, 201 - ranks))
    assert band.to_numpy() == pytest.approx(expected.T)


def test_calibration_has_exact_binomial_intervals():
    result = smf.logit("hit ~ x + z", D).fit(disp=0)
    events = D.hit.groupby(pd.qcut(result.predict(), 10)).sum()
    expected = [stats.binomtest(int(count), 20).proportion_ci() for count in events]
    segments = np.array(panel(result, "calibration").collections[0].get_segments())
    assert segments[:, :, 1] == pytest.approx(np.array(expected))


def test_the_roc_curve():
    result = smf.logit("hit ~ x + z", D).fit(disp=0)
    expected = roc_curve(D.hit, result.predict(), drop_intermediate=False)[:2]
    assert np.array(panel(result, "roc").lines[0].get_data()) == pytest.approx(np.array(expected))


def test_the_contour_is_where_cooks_distance_is_one():
    result = fitted("ols")
    influence = result.get_influence()
    leverage, residual = panel(result, "influence").lines[-2].get_data()
    row = influence.cooks_distance[0].argmax()
    on_contour = np.interp(influence.hat_matrix_diag[row], leverage, residual)
    distance = (influence.resid_studentized_internal[row] / on_contour) ** 2
    assert distance == pytest.approx(influence.cooks_distance[0][row], rel=0.01)


def test_a_rootogram_hangs_observed_counts_from_expected_ones():
    result = smf.poisson("count ~ x", D).fit(disp=0)
    axes = panel(result, "rootogram")
    counts, root_expected = axes.lines[0].get_data()
    expected = stats.poisson.pmf(counts[:, None], result.predict()).sum(axis=1)
    assert root_expected**2 == pytest.approx(expected)
    observed = [(D["count"] == count).sum() for count in counts]
    bottoms = [bar.get_y() for bar in axes.patches]
    assert bottoms == pytest.approx(np.sqrt(expected) - np.sqrt(observed), abs=1e-6)
