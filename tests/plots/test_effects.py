"""The plots of effects and means draw the right numbers, and their text fits."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from matplotlib.text import Text
from scipy import special
from zoo import anes, fitted, from_r, ols, simulated

import smreport as smr

BIRTHS = from_r("MASS", "birthwt")
CARS = from_r("datasets", "mtcars")
LOOMS = from_r("datasets", "warpbreaks")
LONG = "Income in $x^$ as the household reported it at the first interview"


def logit(formula):
    return smf.logit(formula, BIRTHS).fit(disp=0)


def band_of(axes):
    """Return the lowest and highest y of the first band, at each x."""
    outline = pd.DataFrame(axes.collections[0].get_paths()[0].vertices)
    return outline.groupby(0)[1].agg(["min", "max"]).to_numpy()


def texts_of(figure):
    return [text.get_text() for text in figure.texts]


def test_means_by_level_have_a_line_for_each_group_that_shows_in_grey():
    result = ols("breaks ~ wool * tension", LOOMS)
    figure = smr.means(result, "tension", by="wool", levels={"wool": {"A": "_Merino"}}).plot()
    (axes,) = figure.axes
    levels = [label.get_text() for label in axes.get_xticklabels()]
    for wool, line, bars in zip("AB", axes.lines, axes.collections, strict=True):
        expected = result.get_prediction(pd.DataFrame({"wool": wool, "tension": levels}))
        assert line.get_ydata() == pytest.approx(expected.predicted_mean)
        assert np.array(bars.get_segments())[:, :, 1] == pytest.approx(expected.conf_int())
    first, second = axes.lines
    assert first.get_marker() != second.get_marker()
    assert first.get_linestyle() != second.get_linestyle()
    assert [text.get_text() for text in figure.legends[0].texts] == ["_Merino", "B"]


def test_a_few_numbers_keep_their_spacing():
    (axes,) = smr.means(ols("mpg ~ hp", CARS), at={"hp": [300, 60, 100]}).plot().axes
    assert axes.lines[0].get_xdata().tolist() == [60, 100, 300]


def test_a_curve_has_its_band_over_the_data():
    result = ols("mpg ~ hp + I(hp**2)", CARS)
    (axes,) = smr.means(result, "hp", level=0.9).plot().axes
    curve, points = axes.lines
    hp = np.linspace(52, 335, 100)
    expected = result.get_prediction(pd.DataFrame({"hp": hp}))
    assert curve.get_xydata() == pytest.approx(np.column_stack([hp, expected.predicted_mean]))
    assert band_of(axes) == pytest.approx(expected.conf_int(alpha=0.1))
    assert points.get_xydata() == pytest.approx(CARS[["hp", "mpg"]].to_numpy())
    assert axes.get_ylabel() == "Mean mpg (90% CI)"


def test_probabilities_and_many_rows_have_a_rug():
    (axes,) = smr.means(logit("low ~ lwt"), "lwt").plot().axes
    assert [mark[0, 0] for mark in axes.collections[1].get_segments()] == BIRTHS.lwt.tolist()
    many = simulated(5000)
    (axes,) = smr.means(ols("y ~ x", many), "x").plot().axes
    marks = [mark[0, 0] for mark in axes.collections[1].get_segments()]
    assert (len(marks), marks[0], marks[-1]) == (500, many.x.min(), many.x.max())


def test_each_outcome_has_a_line_or_a_panel():
    result = smf.mnlogit("PID ~ selfLR + educ", anes.assign(PID=anes.PID // 3)).fit(disp=0)
    (axes,) = smr.means(result, "selfLR").plot().axes
    assert sum(line.get_ydata() for line in axes.lines) == pytest.approx(np.ones(100))
    assert len(smr.means(result, "selfLR", by="educ").plot().axes) == 3


def test_a_splines_ratio_is_one_at_the_reference():
    result = logit("low ~ bs(lwt, df=4) + smoke")
    (axes,) = smr.effects(result, "lwt", reference=120).plot().axes
    pounds, ratios = axes.lines[0].get_data()
    log_odds = special.logit(result.predict(pd.DataFrame({"lwt": pounds, "smoke": 0})).to_numpy())
    assert ratios == pytest.approx(np.exp(log_odds - log_odds[pounds == 120]))
    assert band_of(axes)[pounds == 120].tolist() == [[1, 1]]
    assert (len(pounds), axes.get_yscale()) == (101, "log")


def test_a_slope_along_its_moderator():
    result = ols("mpg ~ wt * hp", CARS)
    (axes,) = smr.effects(result, "wt", at={"hp": range(60, 300, 20)}).plot().axes
    hp, slopes = axes.lines[0].get_data()
    assert slopes == pytest.approx(result.params["wt"] + hp * result.params["wt:hp"])


def test_a_forest_has_its_counts_estimates_and_p_for_interaction():
    result = logit("low ~ smoke * C(race)")
    figure = smr.effects(result, "smoke", by="race", style="medical").plot()
    # Among white mothers, the odds ratio is (19 / 33) / (4 / 40), with Woolf's interval.
    margin = special.ndtri(0.975) * np.sqrt(1 / 19 + 1 / 33 + 1 / 4 + 1 / 40)
    limits = 190 / 33 * np.exp([-margin, margin])
    (axes,) = figure.axes
    assert axes.collections[0].get_segments()[0][:, 0] == pytest.approx(limits)
    p_value = result.wald_test_terms(scalar=True).table.pvalue["smoke:C(race)"]
    printed = {"19/52 vs 4/44", "5.76 (1.78 to 18.60)", f"{p_value:.2f}".lstrip("0")}
    assert printed <= set(texts_of(figure))


def test_a_forest_draws_percentages_as_it_prints_them():
    result = ols("np.log(mpg) ~ am", CARS)
    (axes,) = smr.effects(result).plot().axes
    assert axes.lines[0].get_xdata() == pytest.approx([100 * np.expm1(result.params["am"])])
    assert axes.get_xlabel() == "Difference in mpg (%)"


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
def test_an_empty_cell_leaves_a_gap_and_says_so():
    result = ols("breaks ~ wool * tension", LOOMS.query("wool == 'A' or tension != 'M'"))
    assert "not identified" in texts_of(smr.effects(result, "wool", by="tension").plot())
    line = smr.means(result, "tension", by="wool").plot().axes[0].lines[1]
    assert np.isnan(line.get_ydata()).tolist() == [False, False, True]


def test_many_groups_have_panels_and_too_many_are_refused():
    result = ols("mpg ~ wt * hp", CARS)
    assert len(smr.means(result, "wt", at={"hp": range(100, 160, 10)}).plot().axes) == 6
    with pytest.raises(smr.OptionError, match="31 panels"):
        smr.means(result, "wt", at={"hp": range(100, 131)}).plot()
    with pytest.raises(smr.OptionError, match="202 rows"):
        smr.effects(result, ["wt", "hp"], at={"hp": range(100, 200)}).plot()


def test_one_mean_is_no_plot():
    with pytest.raises(smr.OptionError, match="Name one"):
        smr.means(fitted("ols")).plot()


@pytest.mark.parametrize("verb", [smr.means, smr.effects])
def test_a_pickled_result_still_plots(verb):
    output = verb(ols("mpg ~ wt * am", CARS), "wt", by="am")
    assert pickle.loads(pickle.dumps(output)).plot()._repr_png_() == output.plot()._repr_png_()


@pytest.mark.parametrize(
    ("verb", "variable", "by"),
    [
        (smr.means, "race", "smoke"),
        (smr.means, "lwt", ["smoke", "race"]),
        (smr.effects, "smoke", "race"),
    ],
)
def test_long_labels_are_not_clipped_and_do_not_overlap(verb, variable, by):
    labels = dict.fromkeys(["low", "smoke", "race", "lwt"], LONG)
    levels = {"race": {1: "White, not Hispanic", 2: "Black or African American", 3: "Other"}}
    output = verb(
        logit("low ~ smoke * C(race) + lwt"), variable, by=by, labels=labels, levels=levels
    )
    figure = output.plot()
    figure.draw_without_rendering()
    texts = [*figure.texts, *(text for legend in figure.legends for text in legend.findobj(Text))]
    for axes in figure.axes:
        texts += [axes.xaxis.label, axes.yaxis.label]
    boxes = [text.get_window_extent() for text in texts if text.get_text()]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
