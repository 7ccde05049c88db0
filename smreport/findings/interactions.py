"""Where the coefficients of an interaction's lower-order terms hold."""

from collections.abc import Sequence

from smreport.formula.terms import Column, Factor, Terms


def moderators(columns: Sequence[Column]) -> dict[str, list[Factor]]:
    """Return, by each term's name, the other factors in the interactions that contain it.

    The term's coefficients are its effect only where the columns of those factors are zero.
    """
    terms = Terms(columns).by_name
    interactions = [term for term in terms.values() if _is_interaction(columns[term.places[0]])]
    by_term = {}
    for name, term in terms.items():
        codes = {factor.code for place in term.places for factor in columns[place].factors}
        others: dict[str, Factor] = {}
        for interaction in interactions:
            if interaction.contains(term):
                for factor in columns[interaction.places[-1]].factors:
                    if factor.code not in codes:
                        others.setdefault(factor.code, factor)
        if others:
            by_term[name] = list(others.values())
    return by_term


def _is_interaction(column: Column) -> bool:
    return len(column.written or column.factors) > 1
