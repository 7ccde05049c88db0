"""Terms says which columns a term or a variable has, and which terms contain which."""

from zoo import ols, simulated

from smreport.adapters import read


def test_terms_know_their_columns_and_their_lower_order_parts(engine):
    terms = read(ols("y ~ C(g) * x + I(x ** 2) + z", simulated())).terms
    by_name = terms.by_name

    def names(places):
        return {terms.columns[place].name for place in places}

    assert set(by_name) == {"C(g)", "x", "C(g):x", "I(x ** 2)", "z"}
    assert names(by_name["C(g)"].places) == {"C(g)[T.b]", "C(g)[T.c]"}
    assert names(terms.places_of_variable("x")) == {"x", "I(x ** 2)", "C(g)[T.b]:x", "C(g)[T.c]:x"}
    contained = {
        (outer.name, inner.name)
        for outer in by_name.values()
        for inner in by_name.values()
        if outer.contains(inner)
    }
    assert contained == {("C(g):x", "C(g)"), ("C(g):x", "x"), ("I(x ** 2)", "x")}
