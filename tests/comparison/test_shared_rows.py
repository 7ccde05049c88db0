"""Refitting on a common sample, against plain refits."""

import numpy as np
import pyfixest as pf
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from reading import cells, words
from zoo import LINEAR, F, crime, ols, quiet, simulated

import smreport as smr

GAPS = crime.assign(noise=np.where(np.arange(51) % 6, np.cos(np.arange(51) * 7), np.nan))


def test_different_rows_are_not_ranked_until_refitted(unranked):
    models = {"Plain": ols(LINEAR, GAPS), "Noise": ols(LINEAR + " + noise", GAPS)}
    assert unranked(smr.compare(models))
    for output in (smr.compare(models), smr.table(models)):
        assert "rows differ (42 against 51)" in words(output) and "common_sample" not in words(
            output
        )
        assert "common_sample=True" in repr(output) and "common_sample=True" in output._repr_html_()
    refitted = smr.compare(models, common_sample=True)
    assert refitted.to_frame().aic["Plain"] == pytest.approx(ols(LINEAR, GAPS.dropna()).aic)
    assert refitted.best == "Plain" and len(refitted.tests) == 1


@pytest.mark.parametrize("index", ["range", "duplicates", "arrays"])
def test_common_sample_keeps_weights_offsets_and_clusters(index):
    d = simulated().assign(z=lambda d: d.z.where(d.index % 7 > 0))
    d.index = d.index // 2 if index == "duplicates" else d.index

    def fit(data, columns):
        used = data.dropna(subset=columns)
        cluster = {"cov_type": "cluster", "cov_kwds": {"groups": used.school.to_numpy()}}
        more = {
            "family": F.Poisson(),
            "exposure": data.w.to_numpy(),
            "var_weights": data.f.to_numpy(),
            "missing": "drop",
        }
        if index == "arrays":
            return quiet(
                sm.GLM(
                    data["count"].to_numpy(), sm.add_constant(data[columns].to_numpy()), **more
                ).fit,
                **cluster,
            )
        return quiet(smf.glm("count ~ " + " + ".join(columns), data, **more).fit, **cluster)

    options = {"sections": "coefficients", "digits": 8}
    refitted = smr.report([fit(d, ["x"]), fit(d, ["x", "z"])], common_sample=True, **options)
    plain = smr.report([fit(d.dropna(), ["x"]), fit(d.dropna(), ["x", "z"])], **options)
    assert cells(refitted) == cells(plain)


def test_rows_renumbered_by_reset_index_are_refused():
    d = simulated()
    renumbered = d.iloc[20:].reset_index(drop=True)
    with pytest.raises(smr.SmreportError, match="reset_index"):
        smr.compare([ols("y ~ x", d), ols("y ~ x + z", renumbered)], common_sample=True)


@pytest.mark.parametrize("verb", [smr.table, smr.compare])
def test_common_sample_is_not_offered_unless_every_model_can_be_refitted(verb):
    data = simulated()
    models = [ols("y ~ x", data), ols("y ~ x", data[5:]), pf.feols("y ~ x + w", data)]
    notes = " ".join(verb(models).notes)
    assert "common_sample" not in notes and "fit each to the rows that all of them share" in notes
