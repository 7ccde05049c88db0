"""What a reader or an author should know about some numbers. `compose` puts it into words."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import Any, NamedTuple


class Topic(Enum):
    # What the fit did
    IGNORED_ARGUMENT = auto()
    HC_COMPUTED_AS_HC0 = auto()
    TRIALS_IN_DISPERSION = auto()
    CONDITIONAL_LIKELIHOOD = auto()
    RANDOM_EFFECTS_PREDICT = auto()
    ONE_STEP_AHEAD = auto()
    ENTITY_MEANS = auto()
    FIRST_DIFFERENCES = auto()
    UNNAMED_ABSORBED = auto()
    SPLIT_SAMPLE = auto()
    SMALL_SAMPLE_CORRECTION = auto()
    FEWEST_CLUSTERS = auto()
    OTHER_STATUS_CENSORED = auto()
    AT_RISK_ON_ENTRY = auto()
    EFRON_SANDWICH = auto()
    MAIN_EQUATION_ONLY = auto()
    RESTRICTED_LIKELIHOOD = auto()
    SINGULAR = auto()
    PENALISED = auto()
    FIXED_DISPERSION = auto()
    # Why a metric is not statsmodels' own
    R2_ABOUT_MEAN = auto()
    R2_UNWHITENED = auto()
    NULL_DISPERSION = auto()
    BEST_DISPERSION = auto()
    LIKELIHOOD_OF_COUNTS = auto()
    N_WITHOUT_ZERO_WEIGHTS = auto()
    N_OF_TRIALS = auto()
    N_OF_EVENTS = auto()
    N_OF_FREQUENCIES = auto()
    EFFECTIVE_PARAMETERS = auto()
    QIC_PENALTY = auto()
    QIC_DISPERSION = auto()
    # What smreport did
    REFITTED = auto()
    UNEQUAL_IMPUTED_SETS = auto()
    NOTHING_IMPUTED = auto()
    SCALE_COUNTED = auto()
    ALPHA_COUNTED = auto()
    HELD_OUT = auto()
    NOT_SCORED = auto()
    NOT_SHARED = auto()
    NO_HELD_OUT_WEIGHTS = auto()
    UNUSED_SHIFT = auto()
    FIXED_EFFECTS_PREDICT = auto()
    BACK_TRANSFORMED = auto()
    NOT_ESTIMABLE = auto()
    REFITS_FAILED = auto()
    # Why a model is set apart
    OTHER_KIND = auto()
    REML_AGAINST_ML = auto()
    OTHER_FIXED_EFFECTS = auto()
    OTHER_WEIGHTS = auto()
    OTHER_CONDITIONS = auto()
    OTHER_QUASI = auto()
    NO_LIKELIHOOD = auto()
    OTHER_FREQUENCIES = auto()
    OTHER_RESPONSE = auto()
    UNKNOWN_RESPONSE = auto()
    OTHER_VALUES = auto()
    OTHER_START = auto()
    OTHER_ROWS = auto()
    OTHER_ROWS_AS_MANY = auto()
    UNDEFINED = auto()
    NOT_CONVERGED = auto()
    # Why evidence is not graded
    UNGRADED_CLUSTERED = auto()
    UNGRADED_SERIAL = auto()
    UNGRADED_WORKING = auto()
    UNGRADED_HETEROSCEDASTIC = auto()
    UNGRADED_OVERDISPERSED = auto()
    UNGRADED_CROWDED = auto()
    UNGRADED_SEARCHED = auto()
    CHOSEN_BY_SEARCH = auto()
    SEARCH_REPEATED = auto()


class Note(NamedTuple):
    topic: Topic
    values: tuple[Any, ...] = ()
    metrics: tuple[str, ...] = ()  # it is shown only beside these; with none, always


_ONLY_ON_METRICS = {
    Topic.CONDITIONAL_LIKELIHOOD,
    Topic.RANDOM_EFFECTS_PREDICT,
    Topic.ONE_STEP_AHEAD,
    Topic.RESTRICTED_LIKELIHOOD,
}


def on_estimates(notes: Iterable[Note | str]) -> list[Note | str]:
    """Keep the notes that matter where no likelihood or measure of error is shown."""
    return [
        note
        for note in notes
        if isinstance(note, str) or not (note.metrics or note.topic in _ONLY_ON_METRICS)
    ]
