"""A user's adapter that gives coefficients and little else."""

from dataclasses import dataclass, field

import pytest
from reading import cells, row, stubs, words
from zoo import ols, simulated

import smreport as smr

NATIVE = ols("y ~ abs(w) + C(g) * x + I(z ** 2)", simulated())


@dataclass
class Bare:
    names: list
    fields: dict = field(default_factory=dict)


@smr.register(Bare)
def read_bare(bare):
    size = len(bare.names)
    block = smr.Coefficients(bare.names, NATIVE.params[:size], NATIVE.bse[:size], is_additive=True)
    return smr.Fit(estimator="Mine", response="y", coefficients=lambda: [block], **bare.fields)


MINE = Bare(list(NATIVE.params.index), {"n": 200})


def test_only_contrasts_with_an_unknown_reference_get_rows_of_their_own():
    options = {"labels": {"x": "Dose", "g": "Site"}, "levels": {"g": {"a": "Home"}}, "metrics": []}
    table = smr.table([NATIVE, MINE], **options)
    assert {"Site (ref. Home)", "Site", "Site (b) × Dose"} <= set(stubs(table))
    assert row(table, "Dose") == [f"{NATIVE.params.x:.3f}"] * 2
    estimate = f"{NATIVE.params['C(g)[T.b]']:.3f}".replace("-", "−")
    assert [line[1:] for line in cells(table) if line[0] == "b"] == [[estimate, ""], ["", estimate]]


def test_another_reference_level_is_another_contrast():
    other = Bare(["Intercept", "g[T.a]", "g[T.c]"])
    assert [s for s in stubs(smr.table([NATIVE, other])) if s in ("c", "g")] == ["c", "g", "c"]


@pytest.mark.parametrize("name", ["Income (USD)", "Age: years", "beta[0]", "a:b c", "f(x", ":"])
def test_labels_are_not_taken_for_code(name):
    assert stubs(smr.table(Bare([name])))[1] == name


def test_errors_are_not_called_classical_unless_it_says_so():
    for output in (smr.table(MINE), smr.report(MINE), smr.report([MINE, Bare(["x"])])):
        assert "classical" not in words(output).lower()
    assert row(smr.table([NATIVE, MINE]), "Standard errors") == ["Classical", ""]
    said = Bare(["x"], {"errors": smr.Errors("Bootstrapped")})
    assert "are bootstrapped" in words(smr.table(said))


def test_each_verb_works_or_says_why():
    assert dict(smr.evaluate(MINE)) == {"n": 200}
    assert dict(smr.evaluate(Bare(["x"]))) == {}
    assert "it has no likelihood" in words(smr.compare([NATIVE, MINE]))
    assert "was fitted to 200 observations" in words(smr.report(MINE))
    stated = f"Per unit of x, the estimated difference in y is {NATIVE.params.iloc[1]:.3f}"
    assert stated.replace("-", "−") in words(smr.report(Bare(["const", "x"])))
    for verb in (smr.diagnose, smr.cross_validate, smr.select, smr.describe):
        with pytest.raises(smr.UnsupportedModelError, match="because its adapter"):
            verb(MINE)


def test_a_class_can_be_registered_by_name():
    class Later(Bare):
        pass

    smr.register(f"{__name__.partition('.')[0]}.Later")(read_bare)
    assert row(smr.table(Later(["x"], {"n": 7})), "N") == ["7"]
