"""What one model's fit means, in sentences that an author could paste into a paper."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from smreport.compose.wording.names import model_names
from smreport.compose.wording.notes import statement
from smreport.compose.wording.presentation import Presentation
from smreport.errors import listed
from smreport.findings.fit_summary import Summary, Symptom
from smreport.findings.gain import Clarity, Gain, gain_out_of_sample
from smreport.metrics import METRICS
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.model.notes import Note
from smreport.model.thresholds import Grade

_COMMON_NOUNS = (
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
    return label[0].lower() + label[1:] if label.startswith(_COMMON_NOUNS) else label


@dataclass(frozen=True)
class Narrator:
    presentation: Presentation
    field: str | float | None = None
    acceptable_error: float | None = None

    def _show(self, key: str, values: Mapping[str, float]) -> str:
        metric = METRICS[key]
        return (
            f"{in_sentence(metric.label)} = "
            f"{self.presentation.numbers.one(values[key], metric.form)}"
        )

    def _null(self, summary: Summary) -> str:
        labels = self.presentation.labels
        parts = [f"the {name}" for name in summary.shifts]
        if summary.is_mixed:
            parts.append("the random effects")
        if summary.absorbed:
            names = (" × ".join(map(labels.variable, factors)) for factors in summary.absorbed)
            parts.append(f"the effects of {listed(names)}")
        if parts:
            return f"a model with only {listed(parts)}"
        return "the model with no predictors" if summary.is_partial else "the intercept-only model"

    def _worth(self, summary: Summary) -> Iterator[str]:
        value = summary.values["bic_prime"]
        if summary.absorbed or not abs(value) > 0:
            return  # it would credit or charge the predictors with the fixed effects
        shown = f"BIC′ is {self.presentation.numbers.one(value, 'criterion')}"
        null = self._null(summary)
        if summary.doubt:
            yield (
                f"{shown}, but it is not graded as evidence, because "
                f"{statement(Note(summary.doubt))}."
            )
            return
        grade = thresholds.grade(value, thresholds.BIC_BANDS)
        degree = f"is {grade} evidence"
        if grade is Grade.POSITIVE:
            degree = f"is what Raftery calls “{grade}” evidence"
        if value < 0:
            yield f"{shown}, which {degree} for it over {null}."
        else:
            yield (
                f"{shown}, so by that measure the fit is not worth its parameters: this "
                f"{degree} for {null}."
            )

    def _fields(self, r: float) -> str:
        named = {name: high for name, high in thresholds.FIELDS.items() if name != "general"}
        met, unmet = (
            [name for name, high in named.items() if (r >= high) == side] for side in (True, False)
        )
        if not (met and unmet):
            return f"is {'high' if met else 'low'} by the standard of any field"
        strictest = [name for name in met if named[name] == named[met[-1]]]
        return f"counts as high in {listed(strictest[:2])}, but not in {unmet[0]}"

    def _against_standard(self, gain: Gain, given_r: float | None) -> Iterator[str]:
        """The four readings of a low or high error with a low or high correlation."""
        numbers = self.presentation.numbers
        high_r, low_error = gain.standard(given_r, self.acceptable_error)
        low = gain.error <= low_error
        high = gain.r >= high_r and gain.r > 0 and gain.clarity is not Clarity.NOISE
        error, r = numbers.one(gain.error, "units"), f"r = {numbers.one(gain.r, 'unitless')}"
        if low and high:
            yield (
                f"The error is low ({error}) and the correlation is high ({r}), so it "
                "predicts well."
            )
        elif low:
            yield (
                f"The error is low ({error}), but so is the correlation ({r}): predictions are in "
                "the right range but miss relative change, as is common when the response "
                "varies little."
            )
        elif high:
            smaller = numbers.one(gain.rescaled_error, "units")
            cause = "imprecise rather than systematically biased, as rescaling would hardly help"
            if gain.is_biased:
                cause = (
                    f"systematically biased, and rescaling them would cut the error to {smaller}"
                )
            yield (
                f"The correlation is high ({r}), but so is the error ({error}): predictions move "
                f"in the right direction but are {cause}."
            )
        else:
            yield (
                f"The error is high ({error}) and the correlation is low ({r}), so it predicts "
                "individual values poorly, which says nothing against its coefficients."
            )
        where = f" in {self.field.lower().replace('_', ' ')}" if isinstance(self.field, str) else ""
        yield numbers.format(
            "As rules of thumb, a correlation from {:.2g} counts as high{}, and an error up to "
            "{} as low.",
            high_r,
            where * (where != " in general"),
            numbers.one(low_error, "units"),
        )

    def _gain(self, gain: Gain, opening: str, null: str, kind: str | None) -> Iterator[str]:
        numbers, field = self.presentation.numbers, self.field
        if gain.cut < 0.005:
            yield (
                f"{opening} {'hardly cuts' if gain.cut > 0 else 'does not cut'} the error "
                f"of {null}."
            )
        else:
            noise = ", which is within what noise could give" * (gain.clarity is Clarity.NOISE)
            percent = min(gain.cut, 0.999)
            yield numbers.format(
                "{} cuts the error of {} by {:.{}%}{}.",
                opening,
                null,
                percent,
                int(percent > 0.99),
                noise,
            )
        given_r = (
            thresholds.FIELDS[field.lower().replace("_", " ")] if isinstance(field, str) else field
        )
        if given_r or self.acceptable_error:
            yield from (
                self._against_standard(gain, given_r) if gain.clarity is not Clarity.UNKNOWN else ()
            )
        elif gain.clarity is Clarity.CLEAR and gain.r > 0 and kind:
            yield (
                f"On the same terms, the {kind} of observed and predicted values is "
                f"{numbers.one(gain.r, 'unitless')}, which by rules of thumb "
                f"{self._fields(gain.r)}."
            )

    def _symptom(self, symptom: Symptom, values: Mapping[str, float]) -> str:
        r = self._show("pearson_r", values)
        rho = self._show("spearman_rho", values)
        numbers = self.presentation.numbers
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
        return numbers.format(
            "The RMSE is {:.2f} times the MAE, against {:.2f} for normal errors, so a few large "
            "errors dominate.",
            values["rmse"] / values["mae"],
            math.sqrt(math.pi / 2),
        )

    def in_sample(self, fit: Fit, summary: Summary, name: str | None) -> Iterator[str]:
        subject = model_names([name], start=True) if name else "The model"
        numbers = self.presentation.numbers
        if not fit.flaws.converged:
            yield f"{subject} did not converge, so its numbers should not be interpreted."
            return
        if fit.is_exact:
            yield f"{subject} fits every row exactly, so the data say nothing about its error."
            return
        values, size = summary.values, numbers.one(summary.values["n"], "count")
        shown = listed(
            self._show(key, values) for key in summary.headline if not math.isnan(values[key])
        )
        events = (
            f", of which {numbers.one(values['events'], 'count')} are events"
            if values["events"] >= 0
            else ""
        )
        if shown and fit.response_is_code and name:  # a comparison may show it in other units
            shown += f" for {self.presentation.labels.response(fit)}"
        if "fmi" in summary.headline:
            yield (
                f"{subject} is pooled over {numbers.one(values['imputations'], 'count')} "
                f"imputations of {size} observations. Its largest fraction of missing "
                f"information is {numbers.one(values['fmi'], 'unitless')}."
            )
        elif shown:
            yield f"{subject} has {shown} on the {size} observations that it was fitted to{events}."
        elif values["n"] > 0:
            yield f"{subject} was fitted to {size} observations{events}."
        if summary.gain:
            opening = "Allowing for its parameters, " + (
                "its fixed part" if summary.is_mixed else "it"
            )
            null = (
                "the intercept-only model"
                if summary.is_mixed and not summary.absorbed
                else self._null(summary)
            )
            kind = "partial " * bool(summary.absorbed or summary.shifts) + "correlation"
            yield from self._gain(summary.gain, opening, null, kind)
        elif summary.is_null and (summary.shifts or summary.is_mixed or summary.absorbed):
            yield f"It has no predictors: it is {self._null(summary)}."
        yield from self._worth(summary)
        yield from (self._symptom(symptom, values) for symptom in summary.symptoms)

    def out_of_sample(self, fit: Fit, values: Mapping[str, float]) -> Iterator[str]:
        known = {key: value for key, value in values.items() if not math.isnan(value)}
        if fit.required_predictions.is_binary or fit.outcome == "categorical":
            if shown := [
                self._show(key, known) for key in ("auc", "calibration_slope") if key in known
            ]:
                yield f"Out of sample it has {listed(shown)}."
        elif not fit.required_predictions.quantile and (
            gain := gain_out_of_sample(fit, known.get("pearson_r", math.nan))
        ):
            yield from self._gain(gain, "Out of sample it", "the plain mean", None)
