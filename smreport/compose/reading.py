"""What one model's numbers mean, in sentences that an author could paste into a paper."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from smreport.compose.names import model_names
from smreport.compose.presentation import Presentation
from smreport.core import thresholds
from smreport.core.fit import Fit
from smreport.errors import listed
from smreport.metrics import METRICS

_HEADLINES = {"binary": ("auc", "r2_tjur"), "categorical": ("accuracy", "log_loss")}


def in_sentence(label: str) -> str:
    common = label.startswith(("Accuracy", "Adjusted", "Conditional", "Log", "Marginal", "Pinball"))
    return label[0].lower() + label[1:] if common else label


def _values(fit: Fit, *keys: str) -> list[float]:
    return [METRICS[key].compute(fit)[0] for key in keys]


@dataclass(frozen=True)
class Narrator:
    presentation: Presentation
    field: str | float | None = None
    acceptable_error: float | None = None

    @property
    def _field_name(self) -> str:
        return str(self.field or "general").lower().replace("_", " ")

    def _show(self, key: str, value: float) -> str:
        metric = METRICS[key]
        return f"{in_sentence(metric.label)} = {self.presentation.numbers.one(value, metric.form)}"

    def _combination(self, rmse: float, r: float, spread: float, low: bool, high: bool) -> str:
        """The four readings of a low or high error with a low or high correlation."""
        numbers = self.presentation.numbers
        error, correlation = self._show("rmse", rmse), f"r = {numbers.one(r, 'unitless')}"
        if low and high:
            return (
                f"The error is low ({error}) and the correlation of observed and predicted "
                f"values is high ({correlation}): a good model."
            )
        if low:
            return (
                f"The error is low ({error}), but so is the correlation ({correlation}): "
                "predictions are in the right range but miss relative change, as is common when "
                "the response varies little."
            )
        if not high:
            return (
                f"The error is high ({error}) and the correlation is low ({correlation}): "
                "a poor model for prediction."
            )
        # Least squares with an intercept has already rescaled, so its error cannot be bias.
        rescaled = spread * math.sqrt(1 - r * r)
        cause = "imprecise rather than systematically biased, as rescaling would hardly help"
        if rescaled <= (1 - thresholds.RESCALING_GAIN) * rmse:
            smaller = numbers.one(rescaled, "units")
            cause = f"systematically biased, and rescaling them would cut the RMSE to {smaller}"
        return (
            f"The correlation is high ({correlation}), but so is the error ({error}): "
            f"predictions move in the right direction but are {cause}."
        )

    def _quality(self, fit: Fit) -> Iterator[str]:
        rmse, r, relative = _values(fit, "rmse", "pearson_r", "nrmse")
        if math.isnan(r + relative) or not relative:
            return
        numbers, spread, field = self.presentation.numbers, rmse / relative, self.field
        high = thresholds.FIELDS[self._field_name] if isinstance(field, str | None) else field
        limit = self.acceptable_error or thresholds.LOW_ERROR * spread
        yield self._combination(rmse, r, spread, rmse <= limit, r >= high)
        usual = numbers.format(" ({:g} SD of the response)", thresholds.LOW_ERROR)
        yield numbers.format(
            "As rules of thumb, a correlation from {:g} counts as high{}, and an RMSE up to {}{} "
            "as low.",
            high,
            f" in {self._field_name}" if isinstance(field, str) else "",
            numbers.one(limit, "units"),
            "" if self.acceptable_error else usual,
        )

    def _patterns(self, fit: Fit) -> Iterator[str]:
        r, rho, rmse, mae = _values(fit, "pearson_r", "spearman_rho", "rmse", "mae")
        linear, ranked = self._show("pearson_r", r), self._show("spearman_rho", rho)
        if rho - r >= thresholds.CORRELATION_GAP:
            yield (
                f"{ranked} is well above {linear}, which suggests a monotonic but curved "
                "relation, or outliers."
            )
        elif r - rho >= thresholds.CORRELATION_GAP:
            yield (
                f"{linear} is well above {ranked}, which suggests that a few points carry the fit."
            )
        if rmse >= thresholds.LARGE_ERRORS * mae > 0:
            yield self.presentation.numbers.format(
                "RMSE is {:.2f} times {} ({:.2f} is usual for normal errors): a few large errors "
                "dominate, so report both.",
                rmse / mae,
                self._show("mae", mae),
                math.sqrt(math.pi / 2),
            )

    def _worth(self, fit: Fit) -> Iterator[str]:
        r2, adjusted, bic_prime = _values(fit, "r2", "adj_r2", "bic_prime")
        if r2 - adjusted >= thresholds.ADJUSTMENT_GAP:
            yield (
                f"The {self._show('adj_r2', adjusted)} is well below {self._show('r2', r2)}: "
                "there are too many predictors for the sample."
            )
        if not abs(bic_prime) > 0:
            return
        shown = self._show("bic_prime", bic_prime)
        grade = thresholds.grade(bic_prime, thresholds.BIC_BANDS)
        if bic_prime < 0:
            yield (
                f"{shown} is negative, and {grade} evidence for it over the intercept-only "
                "model: it fits better than its number of parameters would lead one to expect."
            )
        else:
            yield (
                f"{shown} is positive, and {grade} evidence for the intercept-only model "
                "instead: the fit is not worth its parameters."
            )

    def _headline(self, fit: Fit, in_sample: bool) -> str:
        keys = _HEADLINES.get(fit.sample.outcome, ("r2",))
        if fit.sample.quantile:
            keys = ("r1",)
        elif in_sample and not METRICS["r2_marginal"].unmet(fit):
            keys = ("r2_marginal", "r2_conditional")
        pairs = zip(keys, _values(fit, *keys), strict=True)
        return listed(self._show(key, value) for key, value in pairs if not math.isnan(value))

    def model(self, fit: Fit, name: str | None = None, *, in_sample: bool = True) -> str:
        p, subject = fit.sample, model_names([name], start=True) if name else "The model"
        if not fit.flaws.converged:
            return f"{subject} did not converge, so its numbers should not be interpreted."
        if fit.is_exact:
            return f"{subject} fits every row exactly, so the data say nothing about its error."
        size = self.presentation.numbers.one(float(p.n), "count")
        scope = f"on {size} observations" if in_sample else "out of sample"
        headline = self._headline(fit, in_sample)
        amounts = p.outcome in ("continuous", "count") and not p.quantile
        sentences = [f"{subject} has {headline} {scope}."] if headline else []
        sentences += self._worth(fit) if in_sample else ()
        sentences += self._patterns(fit) if amounts else ()
        sentences += self._quality(fit) if amounts or self.field or self.acceptable_error else ()
        return " ".join(sentences)
