"""Figures show the right numbers, draw any text, and leave matplotlib's settings alone."""

import sys

import matplotlib as mpl
import numpy as np
import pytest
import statsmodels.api as sm
from reading import words
from zoo import MODELS, fitted, ols, quiet, simulated

import smreport as smr
from smreport.adapters import read

D = simulated()


@pytest.mark.parametrize("name", ["ols", "logit", "grouped", "nb2", "gamma", "tweedie"])
def test_plots_are_figures_that_leave_matplotlib_alone(name):
    before, had_pyplot = dict.copy(mpl.rcParams), "matplotlib.pyplot" in sys.modules
    diagnosis = smr.diagnose(fitted(name))
    figure = diagnosis.plot()
    assert isinstance(figure, mpl.figure.Figure) and len(figure.axes) == 6
    assert diagnosis.plot("qq")._repr_png_() == diagnosis.plot("qq")._repr_png_()
    assert dict.copy(mpl.rcParams) == before and ("matplotlib.pyplot" in sys.modules) == had_pyplot


@pytest.mark.parametrize("name", ["ols", "logit", "cox", "arima"])
def test_a_report_holds_the_figure_that_diagnose_draws(name):
    (figure,) = smr.report(fitted(name), sections="figures")._document.figures
    assert figure.draw()._repr_png_() == smr.diagnose(fitted(name)).plot()._repr_png_()


def test_forest_and_delta_plots_show_the_numbers():
    table = smr.table({"$a$": fitted("logit"), "b": fitted("probit")}, exponentiate=True)
    ratios, plain = table.plot().axes
    assert ratios.lines[0].get_xdata() == pytest.approx(
        np.exp(fitted("logit").params[1:].to_numpy())
    )
    assert (ratios.get_xscale(), plain.get_xscale()) == ("log", "linear")
    comparison = smr.compare([fitted("logit"), fitted("probit")])
    assert list(comparison.plot().axes[0].lines[0].get_xdata()) == sorted(
        comparison.to_frame().delta_aic
    )


def test_a_million_rows_stay_small_and_keep_their_extremes():
    rng = np.random.default_rng(0)
    design = sm.add_constant(rng.normal(size=(1_000_000, 2)))
    y = design.sum(axis=1) + rng.standard_t(5, 1_000_000)
    result = quiet(sm.OLS(y, design).fit)
    assert len(smr.report(result).to_html().encode()) < 1_000_000
    drawn = smr.diagnose(result).plot("observed").axes[0].lines[0].get_ydata()
    assert len(drawn) < 10_000 and (drawn.min(), drawn.max()) == (y.min(), y.max())


def test_any_text_can_be_drawn():
    text = "収入 $x^$ \U00013000"
    result = ols("y ~ x", D.set_axis([f"{text}{n}" for n in range(200)]))
    report = smr.report(
        {text: result, "b": ols("y ~ z", D)}, labels={"y": text}, sections="figures"
    )
    assert report.to_html().count("<img") == 2
    assert smr.table({text: result, "b": result}, labels={"x": text}).plot()._repr_png_()


def test_captions_describe_only_what_is_drawn():
    few_values, outlying = (
        words(smr.report(r, sections="figures"))
        for r in (ols("y ~ g", simulated(1000)), fitted("ols"))
    )
    assert "smoother" not in few_values and "Cook" not in few_values
    assert "smoother" in outlying and "Cook" in outlying


@pytest.mark.parametrize("name", [name for name in MODELS if read(fitted(name)).residuals])
def test_every_plot_is_drawn_and_has_a_caption(name):
    titles = [axes.get_title("left") for axes in smr.diagnose(fitted(name)).plot().axes]
    caption = words(smr.report(fitted(name), sections="figures"))
    assert len(titles) >= 3 and all(title[:3] in caption for title in titles)


def test_a_power_of_ten_is_clear_of_the_title():
    figure = smr.diagnose(ols("I(1e7 * y) ~ x", D)).plot()
    figure.draw_without_rendering()
    axes = figure.axes[0]
    power = axes.yaxis.get_offset_text()
    assert power.get_text().startswith("1e")
    assert power.get_window_extent().x1 <= axes.bbox.x0 + 1  # where the title starts
