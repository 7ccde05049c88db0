"""What one model's fit means, in sentences that an author could paste into a paper."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from smreport.compose.wording.names import model_names
from smreport.compose.wording.notes import statement
from smreport.compose.wording.presentation import Presentation
from smreport.errors import listed
from smreport.findings.fit_summary import Summary, Symptom
from smreport.findings.gain import Clarity, Gain, gain_out_of_sample
from smreport.findings.standards import (
    NORMAL_RMSE_OVER_MAE,
    field_name,
    fields_by_standard,
    judge,
)
from smreport.metrics import METRICS
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.model.notes import Note
from smreport.model.thresholds import Grade

_NEGLIGIBLE_CUT = 0.005  # a smaller cut in the error would be printed as 0%
_MOST_FIELDS_NAMED = 2
# A metric's label that starts with any other word starts with a person's name or an acronym.
_COMMON_WORDS = (
    "Accuracy",
    "Adjusted",
    "Calibration",
    "Concordance",
    "Conditional",
    "Deviance",
    "First",
    "Log",
    "Within",
    "Marginal",
    "Pinball",
)


def in_sentence(label: str) -> str:
    """Return a metric's label as it is written in the middle of a sentence."""
    if label.startswith(_COMMON_WORDS):
        return label[0].lower() + label[1:]
    return label


def _by_field(r: float) -> str:
    """Say in which fields a correlation counts as high."""
    strictest_met, unmet = fields_by_standard(r)
    if not unmet:
        return "is high by the standard of any field"
    if not strictest_met:
        return "is low by the standard of any field"
    return f"counts as high in {listed(strictest_met[:_MOST_FIELDS_NAMED])}, but not in {unmet[0]}"


@dataclass(frozen=True)
class Narrator:
    """Writes the sentences on a model's fit, by the user's standard of a good one if given.

    `field` is the name of a field of research, or the correlation that counts as high in it.
    """

    presentation: Presentation
    field: str | float | None = None
    acceptable_error: float | None = None

    def in_sample(self, fit: Fit, summary: Summary, name: str | None) -> Iterator[str]:
        """Yield the sentences on how well a model fits the rows that it was fitted to."""
        subject = model_names([name], start=True) if name else "The model"
        if not fit.flaws.converged:
            yield f"{subject} did not converge, so its numbers should not be interpreted."
            return
        if fit.is_exact:
            yield f"{subject} fits every row exactly, so the data say nothing about its error."
            return
        yield from self._headline(fit, summary, subject, is_one_of_several=bool(name))
        if summary.gain:
            yield from self._gain_in_sample(summary.gain, summary)
        elif summary.is_null and (summary.shifts or summary.is_mixed or summary.absorbed):
            yield f"It has no predictors: it is {self._null_model(summary)}."
        yield from self._bic_prime(summary)
        for symptom in summary.symptoms:
            yield self._symptom(symptom, summary.values)

    def out_of_sample(self, fit: Fit, values: Mapping[str, float]) -> Iterator[str]:
        """Yield the sentences on a fit whose predictions and metrics are for unseen rows."""
        predictions = fit.required_predictions
        if fit.predicts_risks or fit.outcome == "categorical":
            metrics = self._defined_metrics(["auc", "calibration_slope"], values)
            if metrics:
                yield f"Out of sample it has {metrics}."
        elif not predictions.quantile:
            gain = gain_out_of_sample(fit, values.get("pearson_r", math.nan))
            if gain:
                yield self._cut_in_error(gain, "Out of sample it", "the plain mean")
                if self._has_standard:
                    yield from self._against_standard(gain)

    @property
    def _has_standard(self) -> bool:
        return bool(self.field or self.acceptable_error)

    def _metric(self, key: str, values: Mapping[str, float]) -> str:
        """Write a metric with its value: "R² = 0.512"."""
        metric = METRICS[key]
        value = self.presentation.numbers.one(values[key], metric.form)
        return f"{in_sentence(metric.label)} = {value}"

    def _defined_metrics(self, keys: Iterable[str], values: Mapping[str, float]) -> str:
        """List those of these metrics that have a value."""
        defined = [key for key in keys if key in values and not math.isnan(values[key])]
        return listed(self._metric(key, values) for key in defined)

    def _null_model(self, summary: Summary) -> str:
        """Name the model's own null, which keeps its offset and its random or fixed effects."""
        parts = [f"the {name}" for name in summary.shifts]
        if summary.is_mixed:
            parts.append("the random effects")
        if summary.absorbed:
            terms = map(self.presentation.labels.interaction, summary.absorbed)
            parts.append(f"the effects of {listed(terms)}")
        if parts:
            return f"a model with only {listed(parts)}"
        if summary.is_partial:  # a partial likelihood has no intercept
            return "the model with no predictors"
        return "the intercept-only model"

    def _headline(
        self, fit: Fit, summary: Summary, subject: str, *, is_one_of_several: bool
    ) -> Iterator[str]:
        """Give the size of the sample and the model's main metrics."""
        numbers = self.presentation.numbers
        values = summary.values
        n = numbers.one(values["n"], "count")
        if "fmi" in summary.headline:
            yield (
                f"{subject} is pooled over {numbers.one(values['imputations'], 'count')} "
                f"imputations of {n} observations. Its largest fraction of missing "
                f"information is {numbers.one(values['fmi'], 'unitless')}."
            )
            return
        events = ""
        if not math.isnan(values["events"]):
            events = f", of which {numbers.one(values['events'], 'count')} are events"
        metrics = self._defined_metrics(summary.headline, values)
        if metrics:
            if fit.response_is_code and is_one_of_several:  # a comparison may use other units
                metrics += f" for {self.presentation.labels.response(fit)}"
            yield f"{subject} has {metrics} on the {n} observations that it was fitted to{events}."
        elif values["n"] > 0:
            yield f"{subject} was fitted to {n} observations{events}."

    def _gain_in_sample(self, gain: Gain, summary: Summary) -> Iterator[str]:
        """Say what the predictors add to the null model, and whether that counts as much."""
        subject = "its fixed part" if summary.is_mixed else "it"
        if summary.is_mixed and not summary.absorbed:
            null = "the intercept-only model"
        else:
            null = self._null_model(summary)
        yield self._cut_in_error(gain, f"Allowing for its parameters, {subject}", null)

        if self._has_standard:
            yield from self._against_standard(gain)
        elif gain.clarity is Clarity.CLEAR and gain.r > 0:
            kind = "partial correlation" if summary.absorbed or summary.shifts else "correlation"
            r = self.presentation.numbers.one(gain.r, "unitless")
            yield (
                f"On the same terms, the {kind} of observed and predicted values is {r}, which "
                f"by rules of thumb {_by_field(gain.r)}."
            )

    def _cut_in_error(self, gain: Gain, subject: str, null: str) -> str:
        """Say by what share the model's error is below the null model's."""
        if gain.cut <= 0:
            return f"{subject} does not cut the error of {null}."
        if gain.cut < _NEGLIGIBLE_CUT:
            return f"{subject} hardly cuts the error of {null}."
        if gain.cut > 0.99:  # only an exact fit may read as 100%
            share = self.presentation.numbers.format("{:.1%}", min(gain.cut, 0.999))
        else:
            share = self.presentation.numbers.format("{:.0%}", gain.cut)
        sentence = f"{subject} cuts the error of {null} by {share}"
        if gain.clarity is Clarity.NOISE:
            sentence += ", which is within what noise could give"
        return f"{sentence}."

    def _against_standard(self, gain: Gain) -> Iterator[str]:
        """Give one of the four readings of a low or high error with a low or high correlation."""
        if gain.clarity is Clarity.UNKNOWN:
            return
        numbers = self.presentation.numbers
        judgement = judge(gain, self.field, self.acceptable_error)
        error = numbers.one(gain.error, "units")
        r = f"r = {numbers.one(gain.r, 'unitless')}"
        if judgement.is_error_low and judgement.is_r_high:
            yield (
                f"The error is low ({error}) and the correlation is high ({r}), so it "
                "predicts well."
            )
        elif judgement.is_error_low:
            yield (
                f"The error is low ({error}), but so is the correlation ({r}): predictions are in "
                "the right range but miss relative change, as is common when the response "
                "varies little."
            )
        elif judgement.is_r_high:
            yield (
                f"The correlation is high ({r}), but so is the error ({error}): predictions move "
                f"in the right direction but are {self._cause_of_error(gain)}."
            )
        else:
            yield (
                f"The error is high ({error}) and the correlation is low ({r}), so it predicts "
                "individual values poorly, which says nothing against its coefficients."
            )

        in_field = ""
        if isinstance(self.field, str) and field_name(self.field) != "general":
            in_field = f" in {field_name(self.field)}"
        yield numbers.format(
            "As rules of thumb, a correlation from {:.2g} counts as high{}, and an error up to "
            "{} as low.",
            judgement.high_r,
            in_field,
            numbers.one(judgement.low_error, "units"),
        )

    def _cause_of_error(self, gain: Gain) -> str:
        """Say why predictions that correlate well with the response still miss it."""
        if gain.is_biased:
            rescaled = self.presentation.numbers.one(gain.rescaled_error, "units")
            return f"systematically biased, and rescaling them would cut the error to {rescaled}"
        return "imprecise rather than systematically biased, as rescaling would hardly help"

    def _bic_prime(self, summary: Summary) -> Iterator[str]:
        """Give BIC′, with Raftery's (1995) grade of it as evidence against the null model."""
        if summary.absorbed:
            return  # it would credit or charge the predictors with the fixed effects
        bic_prime = summary.values["bic_prime"]
        if math.isnan(bic_prime) or bic_prime == 0:
            return
        opening = f"BIC′ is {self.presentation.numbers.one(bic_prime, 'criterion')}"
        if summary.doubt:
            reason = statement(Note(summary.doubt))
            yield f"{opening}, but it is not graded as evidence, because {reason}."
            return
        grade = thresholds.grade(bic_prime, thresholds.BIC_BANDS)
        if grade is Grade.POSITIVE:
            evidence = f"what Raftery calls “{grade}” evidence"
        else:
            evidence = f"{grade} evidence"
        null = self._null_model(summary)
        if bic_prime < 0:
            yield f"{opening}, which is {evidence} for it over {null}."
        else:
            yield (
                f"{opening}, so by that measure the fit is not worth its parameters: this "
                f"is {evidence} for {null}."
            )

    def _symptom(self, symptom: Symptom, values: Mapping[str, float]) -> str:
        """Say what a gap between two metrics suggests."""
        numbers = self.presentation.numbers
        r = self._metric("pearson_r", values)
        rho = self._metric("spearman_rho", values)
        match symptom:
            case Symptom.CURVED:
                return (
                    f"{rho} is well above {r}, which suggests a monotonic but curved relation, or "
                    "outliers."
                )
            case Symptom.FEW_POINTS:
                return f"{r} is well above {rho}, which suggests that a few points carry the fit."
            case Symptom.OVERFITTED:
                adjusted = numbers.one(values["adj_r2"], "unitless")
                return (
                    f"The adjusted R² is only {adjusted}, so there are too many predictors for "
                    "the sample."
                )
            case Symptom.LARGE_ERRORS:
                return numbers.format(
                    "The RMSE is {:.2f} times the MAE, against {:.2f} for normal errors, so a few "
                    "large errors dominate.",
                    values["rmse"] / values["mae"],
                    NORMAL_RMSE_OVER_MAE,
                )
