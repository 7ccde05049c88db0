"""Each subset is the model that statsmodels fits from that subset's own formula."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from sklearn.model_selection import KFold
from statsmodels.miscmodels.ordinal_model import OrderedModel
from zoo import from_r, ols, quiet, simulated

import smreport as smr

D = simulated()
BIRTHS = from_r("MASS", "birthwt")
SLOPES = "bwt ~ age:C(race) + age:C(smoke)"


def formula_of(response, terms):
    return f"{response} ~ {' + '.join(terms) or 1}"


def test_a_factor_that_is_left_alone_has_a_slope_for_each_level(engine):
    frame = smr.select(ols(SLOPES, BIRTHS), within=np.inf).to_frame()
    (alone,) = frame[frame.terms == ("age:C(smoke)",)].itertuples()
    assert (alone.k, alone.bic) == (3, pytest.approx(3032.07, abs=0.005))


@pytest.mark.parametrize(
    "terms",
    [
        "x:g + z + x:C(f)",
        "g:C(hit) + g:C(f) + z",
        "C(hit) + g:C(f) + g:C(hit)",
        "x:C(g, Treatment('b')) + x:C(f) + x:C(g, Treatment('b')):C(hit)",
        "bs(x, df=3):g + bs(x, df=3):C(hit)",
    ],
)
def test_every_subset_is_its_own_formula(terms, engine):
    selection = smr.select(ols(f"y ~ {terms}", D), within=np.inf)
    for rank, row in enumerate(selection.to_frame().itertuples(), 1):
        expected = ols(formula_of("y", row.terms), D)
        assert (row.k, row.bic) == (len(expected.params), pytest.approx(expected.bic))
        refit = selection.refit(rank)
        assert refit.params.to_dict() == pytest.approx(expected.params.to_dict())
        assert refit.predict(D[:9]).tolist() == pytest.approx(expected.predict(D[:9]).tolist())


def test_other_classes():
    def ordered(terms):
        return quiet(OrderedModel.from_formula(f"count ~ {terms}", D).fit, method="newton", disp=0)

    def logit(terms):
        return smf.logit(f"hit ~ {terms}", D).fit(disp=0)

    for fit in (ordered, logit):
        selection = smr.select(fit("z + x:g + x:C(f)"), keep="z", within=np.inf)
        frame = selection.to_frame()
        expected = [fit(" + ".join(terms)).llf for terms in frame.terms]
        assert frame.log_likelihood.tolist() == pytest.approx(expected)


def test_the_averages_give_the_average_of_the_models_predictions():
    full = ols(SLOPES, BIRTHS)
    selection = smr.select(full, within=np.inf)
    expected = sum(
        row.weight * ols(formula_of("bwt", row.terms), BIRTHS).fittedvalues
        for row in selection.to_frame().itertuples()
    )
    averages = selection.average().estimate
    assert set(averages.index) == set(full.params.index)
    assert full.model.exog @ averages[full.params.index] == pytest.approx(expected.to_numpy())


def test_new_rows_and_folds_are_predicted_with_the_subsets_coding():
    data = D.assign(y=D.y + 3 * D.z * (1 + D.hit))
    selection = smr.select(ols("y ~ z:g + z:C(hit)", data))
    assert selection.best == ("z:C(hit)",)
    plain = ols("y ~ z:C(hit)", data)
    held_out = [smr.evaluate(model, data=data[:50])["rmse"] for model in (selection, plain)]
    assert held_out[0] == pytest.approx(held_out[1])
    searched, fixed = (
        smr.cross_validate(model, folds=KFold(3)).predictions for model in (selection, plain)
    )
    assert searched.to_numpy() == pytest.approx(fixed.to_numpy())
