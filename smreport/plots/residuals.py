"""Diagnostic plots of one model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from smreport.core import thresholds
from smreport.core.arrays import Array, floats, weighted
from smreport.core.fit import Fit
from smreport.core.lazy import lazy
from smreport.core.residuals import Residuals
from smreport.errors import unknown
from smreport.metrics import METRICS
from smreport.plots.accuracy import calibration
from smreport.plots.canvas import (
    ACCENT,
    GUIDE,
    INK,
    MOST_POINTS,
    SHADE,
    SMALL,
    can_smooth,
    guide,
    label_axes,
    new_figure,
    points,
    smoother,
)
from smreport.plots.lettering import fonts, literal


@dataclass(frozen=True)
class Subject:
    fit: Fit
    residuals: Residuals
    response: str
    seed: int
    named: Sequence[int]  # the rows that the checks name

    @property
    def is_dense(self) -> bool:
        return len(self.scores) > MOST_POINTS

    @lazy
    def is_smoothed(self) -> bool:
        return can_smooth(self.fit.sample.predicted[np.isfinite(self.scores)])

    @lazy
    def shows_contour(self) -> bool:
        return bool((self.residuals.cooks_distance >= thresholds.COOKS_DISTANCE / 2).any())

    @lazy
    def scores(self) -> Array:
        return self.residuals.normal_scores(self.seed)

    @property
    def kind(self) -> str:
        if self.residuals.has_counts:
            return "Quantile residual"
        return (
            "Standardised residual" if self.residuals.glm.is_least_squares else "Deviance residual"
        )

    def annotate(self, axes: Any, height: float, **keys: str) -> None:
        values = {symbol: METRICS[key].compute(self.fit)[0] for symbol, key in keys.items()}
        text = "\n".join(f"{s} = {v:.3f}" for s, v in values.items() if np.isfinite(v)).replace(
            "-", "−"
        )
        axes.text(
            0.97, height, text, transform=axes.transAxes, ha="right", size=SMALL, color="black"
        )


def _observed(axes: Any, subject: Subject) -> None:
    p = subject.residuals.glm.sample
    points(axes, p.predicted, p.observed)
    guide(axes, slope=1, through=float(p.predicted.mean()))
    if p.is_binary:
        smoother(axes, p.predicted, p.observed)
    else:
        subject.annotate(axes, 0.04, r="pearson_r", ρ="spearman_rho")
    label_axes(axes, "Predicted", subject.response)


def _residuals(axes: Any, subject: Subject) -> None:
    fitted = subject.residuals.glm.sample.predicted
    points(axes, fitted, subject.scores)
    guide(axes)
    smoother(axes, fitted, subject.scores)
    label_axes(axes, "Fitted value", subject.kind)


def _scale_location(axes: Any, subject: Subject) -> None:
    fitted, sizes = subject.residuals.glm.sample.predicted, np.sqrt(np.abs(subject.scores))
    points(axes, fitted, sizes)
    smoother(axes, fitted, sizes)
    label_axes(axes, "Fitted value", f"√|{subject.kind.lower()}|")


def _qq(axes: Any, subject: Subject) -> None:
    scores = np.sort(subject.scores[np.isfinite(subject.scores)])
    n = len(scores)
    ranks = np.arange(n)
    if n > 1000:  # evenly along the axis, which keeps every point of the tails
        ranks = np.unique(
            (special.ndtr(np.linspace(-6, 6, 1500)) * n).astype(np.intp).clip(0, n - 1)
        )
    expected = special.ndtri((ranks + 0.5) / max(n, 1))
    band = (
        special.ndtri(special.betaincinv(ranks + 1, n - ranks, tail)) for tail in (0.025, 0.975)
    )
    axes.fill_between(expected, *band, color=SHADE, linewidth=0)
    points(axes, expected, scores[ranks])
    guide(axes, slope=1)
    label_axes(axes, "Normal quantile", subject.kind)


def _label_rows(axes: Any, subject: Subject, x: Array, y: Array) -> None:
    """Labels that would collide are moved apart, towards the middle, with a line to the point."""
    spots = {row: axes.transLimits.transform((x[row], y[row])) for row in subject.named}
    placed: list[tuple[float, float]] = []
    for row in sorted(spots, key=lambda row: -abs(spots[row][1] - 0.5)):
        across, up = spots[row]
        height, side, name = up, -1 if across > 0.5 else 1, subject.fit.used.name(row)[:28]
        while any(abs(height - v) < 0.08 and abs(across - h) < 0.6 for h, v in placed):
            height += 0.02 if up < 0.5 else -0.02
        placed.append((across, height))
        axes.annotate(
            literal(name),
            (x[row], y[row]),
            (across + side * (0.02 if height == up else 0.06), height),
            textcoords="axes fraction",
            arrowprops=None
            if height == up
            else {"arrowstyle": "-", "linewidth": 0.4, "color": GUIDE},
            ha="right" if side < 0 else "left",
            va="center",
            size=SMALL - 1,
            color="black",
            family=fonts(name),
        )


def _influence(axes: Any, subject: Subject) -> None:
    own = subject.residuals
    leverage, residuals = own.leverage, np.nan_to_num(own.standardized)
    points(axes, leverage, residuals)
    guide(axes)
    if subject.shows_contour:
        rank, worst = own.basis.rank, np.nanargmax(own.cooks_distance)
        reach = np.copysign(np.sqrt(rank * (1 / leverage[worst] - 1)), residuals[worst])
        axes.update_datalim([(leverage[worst], reach)])
        axes.autoscale_view()
        limits = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()}
        grid = np.linspace(max(limits["xlim"][0], 1e-9), min(limits["xlim"][1], 1), 100)
        for sign in (1, -1):
            contour = sign * np.sqrt(rank * (1 - grid) / grid)
            axes.plot(grid, contour, color=ACCENT, linewidth=0.9, linestyle=":")
        axes.set(**limits)
    axes.autoscale_view()
    _label_rows(axes, subject, leverage, residuals)
    label_axes(axes, "Leverage", "Standardised residual")


def _histogram(axes: Any, subject: Subject) -> None:
    scores = subject.scores[np.isfinite(subject.scores)]
    heights, edges = np.histogram(scores, int(np.clip(1.5 * np.sqrt(len(scores)), 5, 50)))
    axes.stairs(heights, edges, fill=True, color=INK, alpha=0.45)
    grid = np.linspace(min(edges[0], -3), max(edges[-1], 3), 200)
    normal = len(scores) * (edges[1] - edges[0]) * np.exp(-(grid**2) / 2) / np.sqrt(2 * np.pi)
    axes.plot(grid, normal, color=ACCENT, linewidth=1.3)
    label_axes(axes, subject.kind, "Rows")


def _calibration(axes: Any, subject: Subject) -> None:
    calibration(axes, subject.residuals.glm.sample)


def _roc(axes: Any, subject: Subject) -> None:
    p = subject.residuals.glm.sample
    rates = []
    for outcome in (1 - p.observed, p.observed):
        passed = np.cumsum(p.predicted_ties.totals(weighted(outcome, p.weights))[::-1])
        thinned = passed[np.unique(np.linspace(0, len(passed) - 1, 1000).astype(np.intp))]
        rates.append(np.append(0, thinned / passed[-1]))
    axes.plot(*rates, color=INK, linewidth=1.3)
    guide(axes, slope=1)
    subject.annotate(axes, 0.04, AUC="auc")
    label_axes(axes, "1 − specificity", "Sensitivity")


def _rootogram(axes: Any, subject: Subject) -> None:
    p = subject.residuals.glm.sample
    top = float(np.quantile(p.observed[:: len(p.observed) // 20_000 + 1], 0.99)) + 1
    step = np.ceil(top / 30)
    edges = np.arange(0, top + step, step) - 0.5
    observed = np.histogram(p.observed, edges, weights=p.frequency)[0]
    ties = p.predicted_ties  # rows with nearly equal means have nearly equal distributions
    cell = ties.places * min(ties.size, 2000) // ties.size
    sizes = floats(np.bincount(cell, p.frequency))
    means = np.bincount(cell, weighted(p.predicted, p.frequency)) / sizes
    fitted = subject.residuals.glm.family.distribution(replace(p, predicted=means))
    expected = np.sqrt(np.diff(fitted.cdf(edges[:, None]) @ sizes).clip(0))
    middles = edges[:-1] + step / 2
    axes.bar(
        middles, np.sqrt(observed), 0.85 * step, expected - np.sqrt(observed), color=INK, alpha=0.45
    )
    axes.use_sticky_edges = False
    axes.plot(middles, expected, "o-", color=ACCENT, linewidth=1.1, markersize=2.5)
    axes.axhline(0, color=GUIDE, linewidth=0.7)
    label_axes(axes, subject.response, "√frequency")


class Plot(NamedTuple):
    title: str
    caption: Callable[[Subject], str]
    draw: Callable[[Any, Subject], None]


def _smoothed(subject: Subject) -> str:
    return ", with a smoother." if subject.is_smoothed else "."


PLOTS = {
    "observed": Plot(
        "Observed against predicted",
        lambda s: (
            "Observed against predicted values, with the identity line"
            + (" and a smoother." if s.is_smoothed and s.fit.sample.is_binary else ".")
        ),
        _observed,
    ),
    "residuals": Plot(
        "Residuals against fitted",
        lambda s: f"{s.kind}s against fitted values{_smoothed(s)}",
        _residuals,
    ),
    "qq": Plot("Normal Q–Q", lambda _: "Their normal Q–Q plot, with a pointwise 95% band.", _qq),
    "scale_location": Plot(
        "Scale–location",
        lambda s: f"Their size against fitted values{_smoothed(s)}",
        _scale_location,
    ),
    "influence": Plot(
        "Influence",
        lambda s: (
            "Residuals against leverage"
            + ("; a dotted line marks a Cook's distance of 1." if s.shows_contour else ".")
        ),
        _influence,
    ),
    "histogram": Plot(
        "Distribution of residuals",
        lambda _: "The residuals' distribution, with the normal curve.",
        _histogram,
    ),
    "calibration": Plot(
        "Calibration",
        lambda _: "Observed risk in groups of predicted risk, with 95% intervals.",
        _calibration,
    ),
    "roc": Plot("ROC curve", lambda _: "The ROC curve.", _roc),
    "rootogram": Plot(
        "Rootogram",
        lambda _: (
            "Observed counts hanging from the expected ones; under the model, bars end at zero."
        ),
        _rootogram,
    ),
}


def suitable(subject: Subject) -> list[str]:
    p = subject.fit.sample
    if p.is_binary:
        return ["observed", "residuals", "qq", "calibration", "roc", "influence"]
    last = "rootogram" if p.outcome == "count" and subject.residuals.has_counts else "histogram"
    return ["observed", "residuals", "qq", "scale_location", "influence", last]


def draw(subject: Subject, kind: str | None) -> Any:
    """All the plots that suit the model, or the one named."""
    kinds = suitable(subject)
    known = dict.fromkeys([*kinds, "scale_location", "histogram"])
    if kind is not None and kind not in known:
        raise unknown("plot for this model", kind, known)
    if kind is None:  # fixed margins, because a layout engine would double the time
        figure = new_figure(6.5, 7.0)
        margins = {
            "left": 0.1,
            "right": 0.98,
            "bottom": 0.06,
            "top": 0.96,
            "wspace": 0.3,
            "hspace": 0.42,
        }
        grid = figure.subplots(3, 2, gridspec_kw=margins).flat
    else:
        figure, kinds = new_figure(3.6, 3.0, layout="constrained"), [kind]
        grid = [figure.subplots()]
    with np.errstate(all="ignore"):
        for letter, axes, name in zip("abcdef", grid, kinds, strict=False):
            PLOTS[name].draw(axes, subject)
            axes.locator_params(nbins=5)
            title = PLOTS[name].title if kind else f"({letter}) {PLOTS[name].title}"
            axes.set_title(title, loc="left", size=SMALL + 0.5, color="black", y=1.02)
    return figure
