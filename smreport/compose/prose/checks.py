"""A check's finding in words: what it found, for the reader, and what to do, for the author."""

from typing import Any

from smreport.compose.wording.presentation import Presentation
from smreport.diagnostics.check import Cause, CheckResult, Verdict
from smreport.errors import listed
from smreport.likelihoods.glm import Glm
from smreport.model.fit import Fit

_CAUSES = {
    Cause.EXACT_FIT: "The model fits every row exactly.",
    Cause.TOO_FEW_ROWS: "There are too few rows.",
    Cause.TOO_FEW_EVENTS: "There are too few events.",
    Cause.TOO_FEW_CLUSTERS: "There are too few clusters.",
    Cause.TOO_FEW_VALUES: "The predictors take too few values to show it.",
    Cause.RARE_CATEGORY: "A category has too few rows for so many predictors.",
    Cause.NO_VARIANCE: "Their variance is estimated at zero.",
    Cause.NO_PREDICTOR: "The model has only an intercept.",
    Cause.ONE_PREDICTOR: "It takes two freely estimated predictors.",
    Cause.NO_AMOUNTS: "No numeric predictor enters as a straight line.",
    Cause.NO_PANEL: "The rows are not known to be in time order within the fixed effects.",
    Cause.NO_ORDER: "Rows with frequency weights have no order.",
    Cause.NO_DISTRIBUTION: "A weighted or quasi-likelihood fit does not predict the number "
    "of zeros.",
    Cause.UNEQUAL_VARIANCE: "The test assumes one error variance, and the fit does not.",
    Cause.SEPARATED: "Separation makes some predictions exact.",
    Cause.UNDEFINED: "These data leave the test undefined.",
    # These follow what was found.
    Cause.SMALL: ": detectable, but too little to matter.",
    Cause.UNKNOWN_ORDER: ", but the rows are not known to be in time order and may just be sorted.",
    Cause.WITHIN_ROBUST_ERRORS: ", though within the robust standard errors.",
    Cause.RESISTED: ". The robust fit gives such rows little weight.",
    Cause.BY_DESIGN: ", as is to be expected with such values of the predictors.",
}
_FOUND = {
    "weak_instruments": "The instruments say too little about {names}, which biases the "
    "estimates and makes their intervals too narrow",
    "overidentification": "The instruments imply different estimates, so at least one is "
    "invalid or the effect varies",
    "reset": "A curve explains {effect:.1%} of the residual variance",
    "curvature": "The relation with {terms} is curved, which explains up to {effect:.1%} of the "
    "residual variance",
    "breusch_pagan": "The error variance changes with the predictors, by about {effect:.0%} of "
    "its mean",
    "durbin_watson": "Neighbouring residuals correlate at {effect:.2f}",
    "ljung_box": "The residuals correlate at {effect:.2f} at lag {lag}",
    "normality": "The residuals have skewness {effect:.2f} and excess kurtosis {kurtosis:.2f}",
    "random_effects": "The random effects of {terms} have skewness {effect:.2f} and excess "
    "kurtosis "
    "{kurtosis:.2f}",
    "proportional_hazards": "The hazard ratio of {terms} changes over time",
    "proportional_odds": "The effect of {terms} differs between the thresholds",
    "overdispersion": "The variance is {effect:.2f} times what the model assumes",
    "excess_zeros": "There are {observed:,.0f} zeros where the model expects {expected:,.1f}",
    "calibration": "Predicted and observed risks differ by {points:.2g} percentage points "
    "on average",
    "separation": "Some outcomes are predicted perfectly, so {names} cannot be estimated",
    "collinearity": "The coefficients of {terms} are hard to tell from those of other terms",
}
_SOUND = {
    "weak_instruments": "The first stage is strong enough, by the rule of thumb.",
    "separation": "Every estimate is finite.",
    "collinearity": "The predictors are distinct enough.",
    "influence": "No row dominates; the most influential is {rows}.",
}
_ADVICE = {
    "weak_instruments": "Report an Anderson–Rubin interval, or find stronger instruments.",
    "overidentification": "Report the estimate from each instrument alone.",
    "reset": "Add a polynomial or a spline, or transform a variable.",
    "curvature": "Add a square or a spline of {terms}, or transform it.",
    "breusch_pagan": 'Use robust errors (cov_type="HC3"), weights, or a log response.',
    "durbin_watson": "Use HAC errors with enough lags or, in a panel, cluster by unit.",
    "ljung_box": "Add an autoregressive, moving-average or seasonal term, or difference "
    "the series.",
    "normality": "Prediction intervals and small-sample tests suffer; try a transform or a GLM.",
    "random_effects": "The fixed effects withstand this; look for outlying groups, or for a "
    "missing predictor of the groups.",
    "proportional_hazards": "Stratify by {terms}, or split the follow-up into periods; one "
    "ratio is only an average.",
    "proportional_odds": "Fit a multinomial logit, or a binary model for each threshold.",
    "excess_zeros": "Try a zero-inflated or hurdle model.",
    "calibration": "Add a non-linear term or an interaction, or try another link.",
    "separation": "Merge sparse levels, drop the term or use a penalised fit.",
    "collinearity": "Drop or combine predictors, if their separate effects matter.",
    "outliers": "Check {rows}, and report the fit with and without.",
    "influence": "Check {rows}, and say how far the conclusions depend on so few rows.",
}


# For a model that offers no choice of standard errors.
_OTHER_ADVICE = {
    "breusch_pagan": "Try a log response, or a model with robust standard errors.",
    "durbin_watson": "Add a trend, or use a model whose errors are clustered by unit.",
}


def _template(key: str, finding: CheckResult) -> str:
    count = finding.values.get("count", 0)
    if key == "outliers" and count == 1:
        return "One outlier, {rows}, holds {effect:.1%} of the residual variance"
    if key == "outliers":
        led = "led by" if count > len(finding.rows) else "namely"
        return (
            f"There are {{count:,}} outliers, {led} {{rows}}, with {{effect:.1%}} of the residual "
            "variance"
        )
    if key == "influence":
        rows = "{rows}" + f", among {count:,} such rows," * (count > len(finding.rows))
        if finding.values["is_alone"]:
            return f"A coefficient rests entirely on {'each of ' * (count > 1)}{rows} (leverage 1)"
        return f"Leaving out {'any of ' * (count > 1)}{rows} would move the estimates noticeably"
    return _FOUND[key]


def _filled(template: str, finding: CheckResult, fit: Fit, presentation: Presentation) -> str:
    values: dict[str, Any] = dict(finding.values)
    terms = (
        " × ".join(map(presentation.labels.variable, term)) for term in values.get("terms", ())
    )
    rows = (fit.used.name(row) for row in finding.rows)
    values |= {
        "terms": listed(terms),
        "names": listed(
            presentation.labels.columns(fit, values["names"]) if "names" in values else ()
        ),
        "rows": listed(rows),
    }
    return presentation.numbers.format(template, effect=finding.effect, **values)


def found(key: str, finding: CheckResult, fit: Fit, presentation: Presentation) -> str:
    if finding.verdict is Verdict.OK:
        return _filled(_SOUND.get(key, "No clear sign of it."), finding, fit, presentation)
    ending = _CAUSES[finding.cause] if finding.cause else "."
    if finding.verdict is Verdict.NOT_RUN:
        return ending
    if finding.verdict is Verdict.HANDLED and not finding.cause:
        ending = ". The fit's standard errors allow for this."
    return _filled(_template(key, finding), finding, fit, presentation) + ending


def remedy(key: str, finding: CheckResult, fit: Fit, presentation: Presentation) -> str:
    if finding.verdict is not Verdict.PROBLEM:
        return ""
    if key != "overdispersion":
        advice = _ADVICE if fit.find(Glm) else _ADVICE | _OTHER_ADVICE
        return _filled(advice[key], finding, fit, presentation)
    if not (finding.values["is_glm"] or finding.values["has_alpha"]):
        law = "negative binomial" if finding.effect > 1 else "generalised Poisson"
        return f'Give the counts a {law} distribution, or use cov_type="HC0".'
    if finding.effect < 1 and finding.values["is_glm"]:
        return 'The standard errors are too large. Estimate the dispersion, as scale="X2" does.'
    if finding.values["has_alpha"]:
        return "Estimate α if it is fixed, or look for outliers or a missing predictor."
    return 'Use scale="X2"' + ", or fit a negative binomial" * (fit.outcome == "count") + "."
