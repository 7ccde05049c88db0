"""What must hold for every adapter."""

import math
import pickle
import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from reading import words
from zoo import MODELS, OTHERS, fitted, quiet, workers

import smreport as smr
from smreport.adapters import ADAPTERS, read
from smreport.adapters.registry import adapter_for
from smreport.estimates.estimates import coefficients
from smreport.model.capabilities import require

TIME_SERIES = ("autoreg", "arima", "airline")
every_model = pytest.mark.parametrize("name", MODELS)
every_class = pytest.mark.parametrize("name", MODELS | OTHERS)


def model_of(result):
    model = getattr(result, "model", None)
    return model if hasattr(model, "fit") else result


def state(result):
    """Every array and cache entry of a result and its model."""
    raw = getattr(result, "_results", result)
    holders = [vars(raw), vars(model_of(raw)), raw._cache if hasattr(raw, "_cache") else {}]
    holders += [vars(raw.model.family)] if hasattr(model_of(raw), "family") else []
    return [
        {
            key: value.tobytes() if isinstance(value, np.ndarray) else id(value)
            for key, value in h.items()
        }
        for h in holders
    ]


def attempt(work):
    try:
        return work()
    except smr.UnsupportedModelError as error:
        assert "because" in str(error)
        return None


def test_every_adapter_has_an_example():
    built_in = {
        own
        for kind, own in ADAPTERS.items()
        if "smreport.adapters" in getattr(own, "func", own).__module__
    }
    results = map(fitted, MODELS | OTHERS)
    assert built_in == {adapter_for(type(r)) or adapter_for(type(r.model)) for r in results}


@every_class
def test_each_metric_is_a_number_or_has_a_reason(name):
    everything = smr.evaluate(fitted(name), list(smr.METRICS))
    notes = " ".join(everything.notes)
    for key, value in everything.items():
        assert isinstance(value, float)
        metric = smr.METRICS[key]
        labels = [metric.label, metric.relabel[1]] if metric.relabel else [metric.label]
        assert math.isfinite(value) or any(label in notes for label in labels), key
    usual = smr.evaluate(fitted(name))
    assert dict(usual) == pytest.approx({key: everything[key] for key in usual}, nan_ok=True)
    assert all(math.isfinite(usual[key]) for key in usual if not key.startswith(("f_", "lr_")))


@every_class
def test_no_verb_changes_the_result(name):
    result = quiet((MODELS | OTHERS)[name])
    before, data = state(result), read(result).used.frame
    assert smr.table([result, result]).to_latex()
    assert smr.compare([result, result]).to_frame().shape[0] == 2
    text = words(
        smr.report(result, sections=["reading", "metrics", "validation", "diagnostics"], folds=3)
    )
    attempt(lambda: smr.evaluate(result, data=data))
    assert ("Diagnostic checks" in text) == bool(attempt(lambda: smr.diagnose(result)))
    assert ("Cross-validated accuracy" in text) == bool(
        read(result).refitter and read(result).predictions
    )
    for option in ("joint", "crude", "standardize", "marginal_effects") if name in OTHERS else ():
        attempt(partial(smr.table, result, **{option: True}))
    term = smr.table(result).to_frame().query("equation == equation.iloc[0]").iloc[-1]
    coefficient = f"{term.equation}: {term.term}" if " against " in term.equation else term.term
    for output in (
        attempt(partial(smr.hypotheses, result, f"`{coefficient}` = 0")),
        attempt(partial(smr.anova, result, kind=3)),
        None if name in ("mice", "mi") else attempt(partial(smr.pool, [result, result])),
    ):
        assert (output is None) == name.startswith("lasso") or name in ("mice", "mi")
        text += words(output) if output else ""
    if effects := attempt(partial(smr.effects, result)):
        means = attempt(partial(smr.means, result, effects.to_frame().variable[0]))
        text += words(effects) + (words(means) if means else "")
    assert not re.search(r"\bnan\b", text)
    assert state(result) == before


@pytest.mark.parametrize("name", [n for n in MODELS | OTHERS if n not in TIME_SERIES])
def test_an_effect_on_the_links_scale_is_its_coefficient(name):
    if name == "multinomial":  # it has a linear predictor for each outcome
        assert attempt(partial(smr.effects, fitted(name), scale="link")) is None
        return
    main = read(fitted(name)).parameters.main
    table = smr.table(fitted(name)).to_frame().drop_duplicates("term").set_index("term")
    term = main.columns[-1].name
    variable = main.columns[-1].factors[0].code
    (effect,) = smr.effects(fitted(name), variable, scale="link").to_frame().itertuples()
    estimate = np.log(effect.estimate) if main.meaning.ratio else effect.estimate
    expected = table.loc[term, ["estimate", "p_value"]].tolist()
    assert [estimate, effect.p_value] == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("name", [n for n in MODELS if n not in ("mixed", "reml")])
def test_the_overall_mean_is_that_of_the_fits_own_predictions(name):
    result = fitted(name)
    predicted = quiet(result.model.predict, np.asarray(result.params))
    expected = np.average(predicted, axis=0, weights=read(result).observations.weights)
    assert smr.means(result).to_frame().estimate.to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize("name", [n for n in MODELS | OTHERS if not n.startswith("lasso")])
def test_a_term_of_one_column_has_one_p_value_in_every_verb(name):
    table = smr.table(fitted(name)).to_frame().drop_duplicates("term", keep=False)
    terms = smr.anova(fitted(name)).to_frame()
    for row in table.itertuples():
        tested = smr.hypotheses(fitted(name), f"`{row.term}`").to_frame().iloc[0]
        assert tested.estimate == pytest.approx(row.estimate)
        if row.term in terms.index:
            p_values = [tested.p_value, terms.p_value[row.term]]
            assert p_values == pytest.approx([row.p_value] * 2, nan_ok=True)


def own_estimates(result):
    """statsmodels' numbers, by its name for each parameter; MNLogit's have the outcome too."""
    names = list(result.model.data.param_names)
    if "results_count" in vars(result._results):  # a hurdle renames its columns x1, x2, …
        columns = list(result.model.data.orig_exog.columns)
        names = [*(f"zm_{column}" for column in columns), *columns, "alpha"]
    elif np.ndim(result.params) > 1:
        outcomes = range(1, result.model.J)
        names = [f"{outcome}:{name}" for outcome in outcomes for name in result.model.exog_names]
    columns = [np.ravel(v, order="F") for v in (result.params, result.bse, result.pvalues)]
    numbers = np.column_stack([*columns, np.reshape(result.conf_int(), (-1, 2))])
    return dict(zip(names, numbers, strict=False))


PREFIXES = {"Zero inflation": "inflate_", "Hurdle": "zm_"}


def their_name(row):
    if " against " in row.equation:
        return f"{row.equation.split()[0]}:{row.term}"
    if row.equation.startswith("Precision"):
        return "precision"
    return PREFIXES.get(row.equation, "") + row.term


@every_model
def test_coefficients_are_the_fits_own(name):
    frame = smr.table(fitted(name), inference="fit").to_frame()
    frame = frame[
        ~frame.equation.isin(["Thresholds", "Variance components", "Effective degrees of freedom"])
    ]
    frame = frame[~frame.term.str.startswith("AR(")].dropna(subset="std_error")
    if name.startswith("lasso"):
        assert frame.empty
        return
    theirs = quiet(own_estimates, fitted(name))
    assert len(frame) >= 2
    for ours in frame.itertuples():
        found = [ours.estimate, ours.std_error, ours.p_value, ours.lower, ours.upper]
        assert found == pytest.approx(theirs[their_name(ours)], rel=1e-6, abs=1e-12), ours.term


@pytest.mark.parametrize("name", [name for name in MODELS if name not in ("mixed", "reml")])
def test_predictions_are_on_the_response_scale(name):
    result, ours = quiet(MODELS[name]), read(fitted(name)).predictions
    theirs = quiet(result.model.predict, np.asarray(result.params))
    assert (ours.probabilities if theirs.ndim > 1 else ours.predicted) == pytest.approx(theirs)
    weights = result.model.weights if name == "wls" else None
    held_out = attempt(lambda: smr.evaluate(result, data=result.model.data.frame, weights=weights))
    for key, value in (held_out or {}).items():
        assert value == pytest.approx(smr.evaluate(result)[key], rel=1e-6), key


@every_model
def test_a_refit_on_every_row_changes_nothing(name):
    fit = read(fitted(name))
    with np.errstate(all="ignore"):
        again = attempt(lambda: require(fit.refitter, "A refit")().refit(fit))
        if again is None:
            assert name in ("gls", "glsar", "gam", "lasso", "lasso_logit", "constrained")
            return
        for ours, theirs in zip(coefficients(fit), coefficients(again), strict=True):
            assert ours.labels == theirs.labels
            assert theirs.values == pytest.approx(ours.values, rel=2e-3, abs=1e-4)
    assert (again.errors, again.estimator, again.response) == (
        fit.errors,
        fit.estimator,
        fit.response,
    )
    assert pickle.loads(pickle.dumps(fit.refitter())).model is type(fitted(name).model)


@pytest.mark.parametrize("name", ["ols", "wls", "grouped", "logit", "nb2", "zip", "mixed", "rlm"])
def test_unpickled_results_give_the_same_report(name):
    restored = quiet(lambda: pickle.loads(pickle.dumps(MODELS[name]())))
    assert smr.table(restored).to_html() == smr.table(fitted(name)).to_html()


def test_the_docs_table_of_capabilities_is_true():
    page = Path(__file__).parents[1].joinpath("docs/models.md").read_text(encoding="utf-8")
    rows = [
        line.split("|")[1:-1]
        for line in page.splitlines()
        if re.match(r"\| .*`.*\| (yes|no) \|", line)
    ]
    claimed = {
        kind: [cell.strip() == "yes" for cell in cells[1:7]]
        for cells in rows
        for kind in re.findall(r"`(.+?)`", cells[0])
    }
    special = {
        "lasso": "fit_regularized",
        "constrained": "fit_constrained",
        "gls": "GLS(sigma=matrix)",
        "mi": "MI",
        "did2s": "did2s",
    }
    for name in (MODELS | OTHERS).keys() - {"lasso_logit", "quasi", "tweedie"}:
        result = fitted(name)
        fit = read(result)
        data = workers if fit.used.frame is None else fit.used.frame
        works = [
            partial(smr.diagnose, result),
            partial(smr.cross_validate, result, folds=2),
            partial(smr.evaluate, result, data=data),
            lambda fit=fit: require(fit.refitter, "A refit")().refit(fit),
            partial(smr.table, result, marginal_effects=True),
        ]
        has_aic = math.isfinite(smr.evaluate(result, "aic")["aic"])
        actual = [has_aic, *(attempt(work) is not None for work in works)]
        assert claimed[special.get(name, type(model_of(result)).__name__)] == actual, name
