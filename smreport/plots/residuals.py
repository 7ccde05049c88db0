"""Diagnostic plots of one model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from smreport.core.arrays import Array, floats, weighted
from smreport.core.lazy import lazy
from smreport.diagnostics.check import Diagnosed
from smreport.diagnostics.discrete import risk_groups
from smreport.errors import unknown
from smreport.metrics import METRICS
from smreport.plots.canvas import (
    ACCENT,
    GUIDE,
    INK,
    SHADE,
    SMALL,
    guide,
    label_axes,
    new_figure,
    points,
    smoother,
)
from smreport.plots.lettering import fonts, literal


@dataclass(frozen=True)
class Subject:
    model: Diagnosed
    response: str
    seed: int

    @lazy
    def scores(self) -> Array:
        return self.model.residuals.normal_scores(self.seed)

    @property
    def kind(self) -> str:
        if self.model.residuals.has_counts:
            return "Quantile residual"
        return (
            "Standardised residual"
            if self.model.residuals.glm.is_least_squares
            else "Deviance residual"
        )

    def annotate(self, axes: Any, height: float, **keys: str) -> None:
        values = {symbol: METRICS[key].compute(self.model.fit)[0] for symbol, key in keys.items()}
        text = "\n".join(f"{s} = {v:.3f}" for s, v in values.items() if np.isfinite(v)).replace(
            "-", "−"
        )
        axes.text(
            0.97, height, text, transform=axes.transAxes, ha="right", size=SMALL, color="black"
        )


def _observed(axes: Any, subject: Subject) -> None:
    p = subject.model.residuals.glm.sample
    points(axes, p.predicted, p.observed)
    guide(axes, slope=1, through=float(p.predicted.mean()))
    if p.outcome == "binary":
        smoother(axes, p.predicted, p.observed)
    subject.annotate(axes, 0.12 if p.outcome == "binary" else 0.04, r="pearson_r", ρ="spearman_rho")
    label_axes(axes, "Predicted", subject.response)


def _residuals(axes: Any, subject: Subject) -> None:
    fitted = subject.model.residuals.glm.sample.predicted
    points(axes, fitted, subject.scores)
    guide(axes)
    smoother(axes, fitted, subject.scores)
    label_axes(axes, "Fitted value", subject.kind)


def _scale_location(axes: Any, subject: Subject) -> None:
    fitted, sizes = subject.model.residuals.glm.sample.predicted, np.sqrt(np.abs(subject.scores))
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


def _influence(axes: Any, subject: Subject) -> None:
    model = subject.model
    leverage, residuals = (
        model.residuals.leverage,
        np.where(model.residuals.decides_own_fit, 0, model.residuals.standardized),
    )
    points(axes, leverage, residuals)
    guide(axes)
    distance = np.where(
        model.residuals.decides_own_fit, np.inf, np.nan_to_num(model.residuals.cooks_distance)
    )
    placed: list[Any] = []
    axes.autoscale_view()
    for row in np.argpartition(-distance, min(2, len(distance) - 1))[:3]:
        across, up = axes.transLimits.transform((leverage[row], residuals[row]))
        if np.isfinite(up) and all(abs(up - y) > 0.07 or abs(across - x) > 0.4 for x, y in placed):
            placed.append((across, up))
            name = str(model.fit.used.index[row])[:28]
            side = -1 if across > 0.5 else 1
            axes.annotate(
                literal(name),
                (leverage[row], residuals[row]),
                (4 * side, 0),
                textcoords="offset points",
                ha="right" if side < 0 else "left",
                va="center",
                size=SMALL - 1,
                color="black",
                family=fonts(name),
            )
    limits = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()}
    grid = np.linspace(max(limits["xlim"][0], 1e-9), min(limits["xlim"][1], 1), 100)
    for sign in (1, -1):
        contour = sign * np.sqrt(model.residuals.basis.rank * (1 - grid) / grid)
        axes.plot(grid, contour, color=ACCENT, linewidth=0.9, linestyle=":")
    axes.set(**limits)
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
    trials, observed, predicted = risk_groups(subject.model.residuals.glm.sample)
    hits = trials * observed
    low = np.nan_to_num(special.betaincinv(hits, trials - hits + 1, 0.025), nan=0)
    high = np.nan_to_num(special.betaincinv(hits + 1, trials - hits, 0.975), nan=1)
    axes.vlines(predicted, low, high, color=INK, linewidth=0.8)
    points(axes, predicted, observed)
    guide(axes, slope=1, through=float(predicted.mean()))
    label_axes(axes, "Predicted risk", "Observed risk")


def _roc(axes: Any, subject: Subject) -> None:
    p = subject.model.residuals.glm.sample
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
    p = subject.model.residuals.glm.sample
    top = float(np.quantile(p.observed[:: len(p.observed) // 20_000 + 1], 0.99)) + 1
    step = np.ceil(top / 30)
    edges = np.arange(0, top + step, step) - 0.5
    observed = np.histogram(p.observed, edges, weights=p.frequency)[0]
    ties = p.predicted_ties  # rows with nearly equal means have nearly equal distributions
    cell = ties.places * min(ties.size, 2000) // ties.size
    sizes = floats(np.bincount(cell, p.frequency))
    means = np.bincount(cell, weighted(p.predicted, p.frequency)) / sizes
    fitted = subject.model.residuals.glm.family.distribution(replace(p, predicted=means))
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
    caption: str
    draw: Callable[[Any, Subject], None]


PLOTS = {
    "observed": Plot(
        "Observed against predicted",
        "Observed against predicted values, with the identity line.",
        _observed,
    ),
    "residuals": Plot(
        "Residuals against fitted", "Residuals against fitted values, with a smoother.", _residuals
    ),
    "qq": Plot("Normal Q–Q", "Normal Q–Q plot, with a pointwise 95% band.", _qq),
    "scale_location": Plot(
        "Scale–location", "The size of the residuals against fitted values.", _scale_location
    ),
    "influence": Plot(
        "Influence",
        "Residuals against leverage; a dotted line marks a Cook's distance of 1.",
        _influence,
    ),
    "histogram": Plot(
        "Distribution of residuals",
        "The residuals' distribution, with the normal curve.",
        _histogram,
    ),
    "calibration": Plot(
        "Calibration",
        "Observed risk in tenths of predicted risk, with 95% intervals.",
        _calibration,
    ),
    "roc": Plot("ROC curve", "The ROC curve.", _roc),
    "rootogram": Plot(
        "Rootogram",
        "Observed counts hanging from the expected ones; bars should end at zero.",
        _rootogram,
    ),
}


def suitable(model: Diagnosed) -> list[str]:
    outcome = model.residuals.glm.sample.outcome
    if outcome == "binary":
        return ["observed", "residuals", "calibration", "roc", "qq", "influence"]
    last = "rootogram" if outcome == "count" and model.residuals.has_counts else "histogram"
    return ["observed", "residuals", "qq", "scale_location", "influence", last]


def draw(model: Diagnosed, response: str, kind: str | None, seed: int) -> Any:
    """All the panels that suit the model, or the one named."""
    kinds = suitable(model)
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
    subject = Subject(model, response, seed)
    with np.errstate(all="ignore"):
        for letter, axes, name in zip("abcdef", grid, kinds, strict=False):
            PLOTS[name].draw(axes, subject)
            axes.locator_params(nbins=5)
            title = PLOTS[name].title if kind else f"({letter}) {PLOTS[name].title}"
            axes.set_title(title, loc="left", size=SMALL + 0.5, color="black", y=1.02)
    return figure
