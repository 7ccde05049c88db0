"""Notes in words: for the paper's reader, and as advice that only its author sees."""

import math
from collections.abc import Iterable, Mapping, Sequence

from smreport.compose.wording.corrections import correction_sentence
from smreport.compose.wording.labels import Labels
from smreport.compose.wording.names import model_names
from smreport.document.text import Advice, Keyed
from smreport.errors import counted, listed
from smreport.estimates.references import aliased_only_by_references, stand_ins
from smreport.metrics.catalogue import Measured
from smreport.metrics.null_test import OVERALL_TESTS, corrected_overall_test
from smreport.model.fit import Fit
from smreport.model.notes import Note, Topic

# Footnote marks.
NOT_CONVERGED = "†"
SEPARATED = "‡"
ROUGH = "§"

ROUGH_NOTE = Keyed(
    f"{ROUGH} The clusters, observations or events are too few for this test to keep its level, or "
    "a fit did not converge, so it supports no conclusion."
)
_FOR_READER = {
    Topic.HC_COMPUTED_AS_HC0: "For this model statsmodels computes {} errors as HC0.",
    Topic.TRIALS_IN_DISPERSION: "Standard errors count the trials in the dispersion, which "
    "statsmodels omits.",
    Topic.CONDITIONAL_LIKELIHOOD: "GLSAR's likelihood is conditional on the first rows and on the "
    "autocorrelation, so it gives no information criteria. Predictions are Xb, without the "
    "autocorrelated error.",
    Topic.RANDOM_EFFECTS_PREDICT: "Errors and correlations use predictions that include the random "
    "effects.",
    Topic.ONE_STEP_AHEAD: "Errors are those of predictions one step ahead.",
    Topic.ENTITY_MEANS: "The observations are the entities' means.",
    Topic.FIRST_DIFFERENCES: "The observations are the first differences.",
    Topic.OTHER_STATUS_CENSORED: "A status of 1 is the event; every other value counts as "
    "censored.",
    Topic.AT_RISK_ON_ENTRY: "A row is at risk at its entry time itself, as statsmodels has it; in "
    "R it is not.",
    Topic.EFRON_SANDWICH: "The robust standard errors use Efron's method for ties, as R's do; "
    "statsmodels' use Breslow's.",
    Topic.MAIN_EQUATION_ONLY: "Only the main equation's coefficients are shown.",
    Topic.UNNAMED_ABSORBED: "The fixed effects absorb {}, which the fit left out.",
    Topic.SPLIT_SAMPLE: "The sample is the rows where {} is {}.",
    Topic.SMALL_SAMPLE_CORRECTION: "The small-sample correction is pyfixest's ssc({}).",
    Topic.FEWEST_CLUSTERS: "The clusters are counted for the variable that has fewest.",
    Topic.RESTRICTED_LIKELIHOOD: "REML likelihoods compare only models with the same fixed "
    "effects.",
    Topic.SINGULAR: "The fit is singular: a variance is estimated at zero, or a correlation of "
    "random effects at ±1.",
    Topic.PENALISED: "A penalised fit has no valid standard errors, likelihood or parameter count.",
    Topic.FIXED_DISPERSION: "The dispersion is fixed at {:g}.",
    Topic.R2_ABOUT_MEAN: "R² is about the mean. statsmodels, seeing no intercept, prints it about "
    "zero.",
    Topic.R2_UNWHITENED: "R² is that of the response; statsmodels' is that of the whitened data.",
    Topic.NULL_DISPERSION: "The null model has its own dispersion; statsmodels' llnull uses the "
    "full model's.",
    Topic.BEST_DISPERSION: "The likelihood is maximised over the dispersion; statsmodels uses "
    "Pearson's.",
    Topic.LIKELIHOOD_OF_COUNTS: "The likelihood is that of the counts; statsmodels' weighted one "
    "is not a probability.",
    Topic.N_WITHOUT_ZERO_WEIGHTS: "Rows of weight zero are left out; statsmodels counts them.",
    Topic.N_OF_EVENTS: "The likelihood is a partial one, and its criteria take n as the events.",
    Topic.N_OF_TRIALS: "n counts trials, so that grouping the data does not change BIC′.",
    Topic.N_OF_FREQUENCIES: "n is the sum of the frequency weights; statsmodels counts rows.",
    Topic.EFFECTIVE_PARAMETERS: "k is the effective degrees of freedom of the penalised fit.",
    Topic.QIC_PENALTY: "QIC weights its penalty by the variance function, which statsmodels omits.",
    Topic.QIC_DISPERSION: "QIC is at the estimated dispersion, {:.3g}.",
    Topic.REFITTED: "Refitted on the {:,} rows that all the models share.",
    Topic.UNEQUAL_IMPUTED_SETS: "The imputed data sets have from {:,.0f} to {:,.0f} observations, "
    "and N is their mean.",
    Topic.SCALE_COUNTED: "The residual variance is counted as a parameter, as R counts it.",
    Topic.ALPHA_COUNTED: "α is counted as a parameter, as it may have been chosen from the data.",
    Topic.CHOSEN_BY_SEARCH: "The terms were chosen by a search of the same data.",
    Topic.SEARCH_REPEATED: "The terms are chosen by a search of the training rows alone.",
    Topic.HELD_OUT: "Metrics are for held-out rows.",
    Topic.NOT_SCORED: "{} {} could not be scored.",
    Topic.NOT_SHARED: "{} that another model cannot score are left out.",
    Topic.NO_HELD_OUT_WEIGHTS: "The model is weighted, but the held-out rows are not.",
    Topic.FIXED_EFFECTS_PREDICT: "Out-of-sample predictions use the fixed effects only, as for a "
    "new group.",
    Topic.BACK_TRANSFORMED: "Predictions are back-transformed from the {}, with Duan's "
    "smearing from the training residuals.",
    Topic.NOT_ESTIMABLE: "{} could not be predicted, because the training rows give no finite "
    "estimate for a level or a combination of values that they need. No model is scored on them.",
    Topic.REFITS_FAILED: "{} could not be predicted, because {:,} of {:,} refits did not converge "
    "to finite estimates. No model is scored on them.",
    # These follow "is not ranked against …:".
    Topic.OTHER_KIND: "its likelihood is {}, not {}",
    Topic.REML_AGAINST_ML: "only one of the likelihoods is restricted (REML)",
    Topic.OTHER_FIXED_EFFECTS: "it has other fixed effects under REML",
    Topic.OTHER_WEIGHTS: "its weights differ",
    Topic.OTHER_CONDITIONS: "{}",
    Topic.OTHER_QUASI: "it has another quasi-likelihood",
    Topic.NO_LIKELIHOOD: "it has no likelihood",
    Topic.OTHER_FREQUENCIES: "its frequency weights differ",
    Topic.OTHER_RESPONSE: "its response is different",
    Topic.UNKNOWN_RESPONSE: "the two are not known to be fitted to the same data",
    Topic.OTHER_VALUES: "its response has other values",
    Topic.OTHER_START: "its rows differ once lags and differences are taken ({:,} against {:,})",
    Topic.OTHER_ROWS: "its rows differ ({:,} against {:,})",
    Topic.OTHER_ROWS_AS_MANY: "its rows differ ({:,} each, but not the same ones)",
    Topic.UNDEFINED: "{}",
    Topic.NOT_CONVERGED: "it did not converge",
    # These follow "is not graded, because".
    Topic.UNGRADED_CLUSTERED: "the likelihood treats clustered rows as independent",
    Topic.UNGRADED_SERIAL: "the likelihood treats a time series as independent rows",
    Topic.UNGRADED_WORKING: "the likelihood is only a working one",
    Topic.UNGRADED_HETEROSCEDASTIC: "the robust standard errors do not bear out the likelihood",
    Topic.UNGRADED_OVERDISPERSED: "the data vary more than the likelihood allows",
    Topic.UNGRADED_SEARCHED: "the terms were chosen by a search of the same data",
    Topic.UNGRADED_CROWDED: "there are fewer than three observations for each parameter",
}
_SHARE_ROWS = "common_sample=True refits the models on the shared rows."
_FIT_TO_SHARED_ROWS = "To compare them, fit each to the rows that all of them share."
_USE_ML = "To rank mixed models with different fixed effects, refit them with reml=False."
_FOR_AUTHOR = {
    Topic.IGNORED_ARGUMENT: "{} ignores {}, so the fit and its metrics do too.",
    Topic.UNUSED_SHIFT: "The model was fitted with no {}, so the one given is not used.",
    Topic.NO_HELD_OUT_WEIGHTS: "Pass weights= to weight the held-out rows too.",
    Topic.NOTHING_IMPUTED: "The pooled fits are identical. Check that each was fitted to its own "
    "imputed data set.",
    Topic.REML_AGAINST_ML: _USE_ML,
    Topic.OTHER_FIXED_EFFECTS: _USE_ML,
    Topic.OTHER_START: "Give AutoReg models the same hold_back=, and ARIMA models the same "
    "differencing.",
    Topic.OTHER_ROWS: _SHARE_ROWS,
    Topic.OTHER_ROWS_AS_MANY: _SHARE_ROWS,
}
# The first value of these notes is a count of this noun.
_COUNTED_NOUNS = {
    Topic.UNNAMED_ABSORBED: "predictor column",
    Topic.NOT_SCORED: "row",
    Topic.NOT_SHARED: "row",
    Topic.NOT_ESTIMABLE: "test row",
    Topic.REFITS_FAILED: "test row",
}


def statement(note: Note) -> str:
    """Word a note for the paper's reader. It is empty if the note is only for the author."""
    values = list(note.values)
    if note.topic in _COUNTED_NOUNS:
        values[0] = counted(values[0], _COUNTED_NOUNS[note.topic])
    return _FOR_READER.get(note.topic, "").format(*values)


def advice(note: Note) -> list[str]:
    """Return the advice that goes with a note, if it has any."""
    if note.topic not in _FOR_AUTHOR:
        return []
    return [Advice(_FOR_AUTHOR[note.topic].format(*note.values))]


def advice_on_comparing(reason: Note, fits: Iterable[Fit]) -> list[str]:
    """Return the advice for models that are set apart, with a refit only if all allow one."""
    has_other_rows = reason.topic in (Topic.OTHER_ROWS, Topic.OTHER_ROWS_AS_MANY)
    if has_other_rows and not all(fit.refitter for fit in fits):
        return [Advice(_FIT_TO_SHARED_ROWS)]
    return advice(reason)


def worded(notes: Iterable[Note | str]) -> list[str]:
    """Return each note's statement and advice. A note that is already text is kept as it is."""
    texts = []
    for note in notes:
        if isinstance(note, str):
            texts.append(note)
        else:
            texts += [statement(note), *advice(note)]
    return [text for text in texts if text]


def failures(fit: Fit, labels: Labels) -> list[str]:
    """Return the notes on a fit's non-convergence, separation and aliasing."""
    notes: list[str] = []
    flaws = fit.flaws
    if not flaws.converged:
        notes.append(
            Keyed(f"{NOT_CONVERGED} The fit did not converge, so its numbers are unreliable.")
        )
    if flaws.separated:
        notes.append(
            Keyed(
                f"{SEPARATED} Separation: some outcomes are predicted perfectly, so there is no "
                f"finite estimate for {listed(labels.columns(fit, flaws.separated))}."
            )
        )
    if flaws.aliased:
        notes += _aliasing_notes(fit, labels)
    return notes


def _aliasing_notes(fit: Fit, labels: Labels) -> list[str]:
    """Name the empty reference levels, and the coefficients that are aliased for other reasons."""
    notes = []
    resolved = aliased_only_by_references(fit)
    if resolved:
        for factor in stand_ins(fit).values():
            assert factor.reference and factor.level
            notes.append(
                f"No row has {labels.variable(factor)} = {labels.level(factor, factor.reference)}, "
                f"so the reference level is {labels.level(factor, factor.level)}."
            )
    aliased = [name for name in fit.flaws.aliased if name not in resolved]
    if aliased:
        notes.append(
            "Aliased with other columns, and so not identified: "
            f"{listed(labels.columns(fit, aliased))}. The parameter count is the rank."
        )
    return notes


def _stratification(fit: Fit, labels: Labels) -> list[str]:
    """Say what a Cox model is stratified by, which none of its coefficients shows."""
    strata = fit.specification.strata
    if strata is None:
        return []
    if strata.variable is None:
        return [f"The baseline hazard is stratified, with {strata.size:,} strata."]
    variable = labels.name(strata.variable)
    return [f"The baseline hazard is stratified by {variable} ({strata.size:,} strata)."]


def cautions(fit: Fit, labels: Labels) -> list[str]:
    """Return what a reader must know about a fit, whichever of its numbers are shown."""
    general = [note for note in fit.notes if isinstance(note, str) or not note.metrics]
    return failures(fit, labels) + _stratification(fit, labels) + worded(general)


def on_metrics(fit: Fit, measured: Measured, labels: Labels) -> list[str]:
    """Return a fit's cautions, the notes on its measured metrics, and why any is undefined."""
    shown = {key for key, value in measured.values.items() if not math.isnan(value)}
    about_shown = [
        note for note in fit.notes if isinstance(note, Note) and shown.intersection(note.metrics)
    ]
    notes = cautions(fit, labels) + worded(about_shown)
    if shown & OVERALL_TESTS and (test := corrected_overall_test(fit)):
        notes.append(correction_sentence(test.method, "Tests of all the slopes"))
        df_resid = round(test.df_resid, 1)
        notes.append(f"The overall F has {test.df} and {df_resid:,.10g} degrees of freedom.")
    for reason, metrics in measured.undefined.items():
        verb = "is" if len(metrics) == 1 else "are"
        notes.append(f"{listed(metrics, len(metrics))} {verb} undefined: {reason}.")
    return notes


def for_each(names: Sequence[str], reason: Note) -> str:
    """Word a reason that is written for one model, so that it also suits several."""
    if len(names) > 1:
        return f"for each, {statement(reason)}"
    return statement(reason)


def _naming_models(note: str, names: Sequence[str]) -> str:
    """Put the models' names at the start of a note, after its mark if it has one."""
    models = model_names(names, start=True)
    if isinstance(note, Keyed):
        mark, _, text = note.partition(" ")
        return Keyed(f"{mark} {models}: {text}")
    if isinstance(note, Advice):
        return Advice(f"{models}: {note}")
    return f"{models}: {note}"


def attributed(notes: Mapping[str, Iterable[str]]) -> list[str]:
    """Merge the notes of several models. A note names its models unless it holds for all."""
    models_by_note: dict[str, list[str]] = {}
    for name, model_notes in notes.items():
        for note in dict.fromkeys(model_notes):
            models_by_note.setdefault(note, []).append(name)
    merged = []
    for note, names in models_by_note.items():
        if len(names) == len(notes):
            merged.append(note)
        else:
            merged.append(_naming_models(note, names))
    return merged
