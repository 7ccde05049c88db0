"""Every rule of thumb that smreport words a conclusion by. A boundary is in the higher band."""

from enum import StrEnum


class Grade(StrEnum):
    BEST = "best"
    EQUAL = "equally good"
    SOME = "some evidence"
    CLEAR = "clear evidence"
    DECISIVE = "strong evidence"
    WEAK = "weak"
    POSITIVE = "positive"
    STRONG = "strong"
    VERY_STRONG = "very strong"


Bands = tuple[tuple[float, Grade], ...]

AIC_BANDS: Bands = ((0, Grade.EQUAL), (2, Grade.SOME), (4, Grade.CLEAR), (10, Grade.DECISIVE))
BIC_BANDS: Bands = (
    (0, Grade.WEAK),
    (2, Grade.POSITIVE),
    (6, Grade.STRONG),
    (10, Grade.VERY_STRONG),
)

# The correlation of observed and predicted values that counts as high.
FIELDS = {
    "general": 0.7,
    "education": 0.3,
    "psychology": 0.5,
    "social science": 0.5,
    "economics": 0.5,
    "medicine": 0.6,
    "biology": 0.6,
    "ecology": 0.6,
    "engineering": 0.9,
    "chemistry": 0.95,
    "physics": 0.95,
}
FIXED_EFFECT_LEVELS = 10  # a factor with so many is a fixed effect, as then are those with half
RESCALING_GAIN = 0.1  # the share of RMSE that rescaling must remove to call predictions biased
CORRELATION_GAP = 0.1  # between ρ and r
ADJUSTMENT_GAP = 0.05  # between R² and adjusted R²
LARGE_ERRORS = 1.5  # RMSE over MAE; 1.25 for normal errors
OPTIMISM = 1.1  # out-of-sample over in-sample RMSE
LEAD_LEVEL = 0.02  # two-sided; stricter than 5%, as folds share their training rows

# What a likelihood or a test needs, to keep its error rate. See benchmarks/calibration.py.
ROWS_PER_PARAMETER = 3
VARIANCE_INFLATION = 1.5  # of a robust variance over the classical one
LIBERAL_RATE = 0.075  # a 5% test that is expected to reject more often is corrected
UNSOUND_RATE = 0.1  # and from here on it is withheld, if it has no correction
AMPLE_UNITS = 100  # effective clusters or rows, with which a robust test needs no closer look
UNITS_PER_COLUMN = 10  # provided that there are also so many for each column
GROUPS_FOR_VARIANCES = 10  # for a likelihood-ratio test of random effects
GLM_ROWS_PER_PARAMETER = 5  # for the likelihood-ratio test of a GLM's slopes
GLM_EVENTS_PER_PARAMETER = 1.5
EVENTS_PER_PARAMETER = 8  # or rows, for any other likelihood-ratio test
FEWEST_CLUSTERS = 10  # for a check, a lead in cross-validation or an interval of a metric
TEST_LEVEL = 0.05

# A check fails only if it is significant and its effect is large enough to matter.
SIGNIFICANCE = 0.01
CURVATURE = 0.01  # share of the residual variance
VARIANCE_SPREAD = 0.25  # SD of the fitted error variance, over its mean
AUTOCORRELATION = 0.1
SKEWNESS = 0.5
EXCESS_KURTOSIS = 1.0
OVERDISPERSION = 1.25  # Pearson χ² over its degrees of freedom
EXCESS_ZEROS = 1.1  # observed over expected
STRUCTURAL_ZEROS = 0.05  # or their share of the rows, as a zero-inflated model would estimate it
MISCALIBRATION = 0.1  # mean gap between predicted and observed risk, over min(risk, 1 − risk)
VIF = 10
FIRST_STAGE_F = 10
COOKS_DISTANCE = 1
OUTLIER_SHARE = 0.01  # of the residual sum of squares


def bands_of(criterion: str) -> Bands:
    return BIC_BANDS if criterion == "bic" else AIC_BANDS


def grade(difference: float, bands: Bands) -> Grade:
    # Rounding keeps a difference of exactly 2, such as one useless parameter's, in its band.
    return next(name for floor, name in reversed(bands) if round(abs(difference), 9) >= floor)
