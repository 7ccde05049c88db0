"""A check's finding in words: what it found, for the reader, and what to do, for the author."""

from smreport.compose.wording.presentation import Presentation
from smreport.diagnostics.check import Cause, CheckResult, Variant, Verdict
from smreport.errors import listed
from smreport.likelihoods.glm import Glm
from smreport.model.fit import Fit

_CAUSES = {
    # These say why a check was not run.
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
    Cause.MISREAD_WEIGHTS: "The test assumes that the weights are precisions, and they are not.",
    Cause.SEPARATED: "Separation makes some predictions exact.",
    Cause.UNDEFINED: "These data leave the test undefined.",
    # These follow what was found.
    Cause.SMALL: ": detectable, but too little to matter.",
    Cause.UNKNOWN_ORDER: ", but the rows are not known to be in time order and may just be sorted.",
    Cause.WITHIN_ROBUST_ERRORS: ", though within the robust standard errors.",
    Cause.SKEWED: ". The skew alone may explain that.",
    Cause.RESISTED: ". The robust fit gives such rows little weight.",
    Cause.BY_DESIGN: ", as is to be expected with such values of the predictors.",
}
# Each follows "The test is".
_VARIANTS = {
    Variant.ROBUST_SCORE: "a robust score test",
    Variant.RANK: "that of adding the predictor's rank",
    Variant.SQUARED_RANK: "that of adding the predictor's squared rank",
    Variant.ROBUST_SQUARE: "a robust one, of adding the predictor's square",
    Variant.ROBUST_RANK: "a robust one, of adding the predictor's rank",
    Variant.ROBUST_SQUARED_RANK: "a robust one, of adding the predictor's squared rank",
    Variant.ON_FITTED_VALUES: "a robust score test on the fitted values",
    Variant.WOOLDRIDGE: "Wooldridge's F for a panel",
    Variant.JARQUE_BERA: "Jarque and Bera's χ²",
    Variant.POSITIVE_COUNTS: "on the positive counts",
    Variant.ZEROS_BY_PREDICTOR: "on all rows, and on each side of each predictor's median",
    Variant.NET_OF_EFFECTS: "net of the fixed effects",
    Variant.SANDERSON_WINDMEIJER: "Sanderson and Windmeijer's conditional F",
    Variant.HANSEN: "Hansen's J",
}
# The templates below are by check. Their fields are a result's `values`, `effect` and `rows`.
_DEPARTURES = {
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
    "kurtosis {kurtosis:.2f}",
    "proportional_hazards": "The hazard ratio of {terms} changes over time",
    "proportional_odds": "The effect of {terms} differs between the thresholds",
    "overdispersion": "The variance is {effect:.2f} times what the model assumes",
    "calibration": "Predicted and observed risks differ by {points:.2g} percentage points "
    "on average",
    "separation": "Some outcomes are predicted perfectly, so {names} cannot be estimated",
    "collinearity": "The coefficients of {terms} are hard to tell from those of other terms",
}
_PASSED = {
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
    "precision_weights": 'For sampling weights, use robust errors (cov_type="HC3").',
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
    "calibration": "Add a non-linear term or an interaction, or try another link.",
    "separation": "Merge sparse levels, drop the term or use a penalised fit.",
    "collinearity": "Drop or combine predictors, if their separate effects matter.",
    "outliers": "Check {rows}, and report the fit with and without.",
    "influence": "Check {rows}, and say how far the conclusions depend on so few rows.",
}
# For a model that offers no choice of standard errors.
_ADVICE_WITHOUT_ROBUST_ERRORS = {
    "precision_weights": "For sampling weights, use a model with robust standard errors.",
    "breusch_pagan": "Try a log response, or a model with robust standard errors.",
    "durbin_watson": "Add a trend, or use a model whose errors are clustered by unit.",
}


def _outliers_template(result: CheckResult) -> str:
    if result.cause is Cause.SKEWED:
        side = "right" if result.statistic > 0 else "left"
        return f"The residuals are skewed to the {side}, with {{rows}} far out in the long tail"
    count = result.values["count"]
    if count == 1:
        return "One outlier, {rows}, holds {effect:.1%} of the residual variance"
    if count > len(result.rows):
        outliers = "There are {count:,} outliers, led by {rows}"
    else:
        outliers = "There are {count:,} outliers, namely {rows}"
    return outliers + ", with {effect:.1%} of the residual variance"


def _influence_template(result: CheckResult) -> str:
    count = result.values["count"]
    rows = "{rows}"
    if count > len(result.rows):
        rows += f", among {count:,} such rows,"
    if result.values["is_alone"]:
        if count > 1:
            rows = f"each of {rows}"
        return f"A coefficient rests entirely on {rows} (leverage 1)"
    if count > 1:
        rows = f"any of {rows}"
    return f"Leaving out {rows} would move the estimates noticeably"


def _zeros_template(result: CheckResult) -> str:
    if not result.values.get("names"):
        return "There are {observed:,.0f} zeros where the model expects {expected:,.1f}"
    side = "higher" if result.values["is_upper"] else "lower"
    rows = f"The rows with {side} values of {{names}}"
    return rows + " have {observed:,.0f} zeros where the model expects {expected:,.1f}"


def _weights_template(result: CheckResult) -> str:
    size = "larger" if result.effect > 0 else "smaller"
    return (
        f"Rows with more weight have {size} weighted residuals, so the weights are not the "
        "precisions that the standard errors assume"
    )


def _departure_template(key: str, result: CheckResult) -> str:
    """Return the template that says how the data depart from the model, with no full stop."""
    if key == "outliers":
        return _outliers_template(result)
    if key == "influence":
        return _influence_template(result)
    if key == "excess_zeros":
        return _zeros_template(result)
    if key == "precision_weights":
        return _weights_template(result)
    return _DEPARTURES[key]


def _filled(template: str, result: CheckResult, fit: Fit, presentation: Presentation) -> str:
    """Fill a template with a result's numbers, and the names of its terms, columns and rows."""
    labels = presentation.labels
    values = dict(result.values)
    values["terms"] = listed(map(labels.interaction, values.get("terms", ())))
    if "names" in values:
        values["names"] = listed(labels.columns(fit, values["names"]))
    values["rows"] = listed(fit.used.name(row) for row in result.rows)
    return presentation.numbers.format(template, effect=result.effect, **values)


def describe_finding(key: str, result: CheckResult, fit: Fit, presentation: Presentation) -> str:
    """Say what the check with this key found, or why it was not run."""
    if result.verdict is Verdict.OK:
        return _filled(_PASSED.get(key, "No clear sign of it."), result, fit, presentation)
    if result.cause:
        ending = _CAUSES[result.cause]
    elif result.verdict is Verdict.HANDLED:
        ending = ". The fit's standard errors allow for this."
    else:
        ending = "."
    if result.verdict is Verdict.NOT_RUN:
        return ending
    return _filled(_departure_template(key, result), result, fit, presentation) + ending


def describe_variant(result: CheckResult) -> str:
    """Say which test a check used. It is empty for the usual one, or if none was run."""
    if result.variant is Variant.USUAL or result.verdict is Verdict.NOT_RUN:
        return ""
    return f"The test is {_VARIANTS[result.variant]}."


def _zeros_advice(result: CheckResult) -> str:
    if result.values.get("names"):
        return (
            "Let the chance of a zero depend on {names}, as exog_infl does in a zero-inflated "
            "model, or add a curve in it."
        )
    if result.effect < 1:
        return "Try a hurdle model, which allows for too few zeros."
    return "Try a zero-inflated or hurdle model."


def _dispersion_remedy(result: CheckResult, fit: Fit) -> str:
    is_glm = result.values["is_glm"]
    dispersion = result.effect
    if is_glm and dispersion < 1:
        return 'The standard errors are too large. Estimate the dispersion, as scale="X2" does.'
    if result.values["has_alpha"]:
        return "Estimate α if it is fixed, or look for outliers or a missing predictor."
    if not is_glm:
        distribution = "negative binomial" if dispersion > 1 else "generalised Poisson"
        return f'Give the counts a {distribution} distribution, or use cov_type="HC0".'
    if fit.outcome == "count":
        return 'Use scale="X2", or fit a negative binomial.'
    return 'Use scale="X2".'


def remedy(key: str, result: CheckResult, fit: Fit, presentation: Presentation) -> str:
    """Say what the author can do about a problem. It is empty for any other verdict."""
    if result.verdict is not Verdict.PROBLEM:
        return ""
    if key == "overdispersion":
        return _dispersion_remedy(result, fit)
    if key == "excess_zeros":
        return _filled(_zeros_advice(result), result, fit, presentation)
    if key in _ADVICE_WITHOUT_ROBUST_ERRORS and not fit.find(Glm):
        return _ADVICE_WITHOUT_ROBUST_ERRORS[key]
    return _filled(_ADVICE[key], result, fit, presentation)
