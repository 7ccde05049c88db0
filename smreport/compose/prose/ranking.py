"""Which model a comparison favours, and how firmly, in sentences."""

import math
from collections.abc import Iterator

from smreport.comparison.nested import NestedTest
from smreport.comparison.ranking import TIE, Ranking, Rankings
from smreport.compose.tables.standings import DELTA_DECIMALS, factor_text, strength
from smreport.compose.wording.names import model_names
from smreport.compose.wording.notes import statement
from smreport.compose.wording.presentation import DIFFERENT_NULLS, Presentation
from smreport.errors import listed
from smreport.metrics import METRICS
from smreport.model.notes import Note, Topic
from smreport.model.thresholds import Grade

MOST_TESTS = 3


def _verdict(ranking: Ranking, presentation: Presentation) -> str:
    """Say which model has the lowest criterion, and how strong the evidence is over the next."""
    key = ranking.criterion
    label = METRICS[key].label
    standings = ranking.standings[key]
    tied = [name for name, standing in standings.items() if standing.delta <= TIE]
    if len(tied) > 1:
        return f"{model_names(tied, start=True)} tie for the lowest {label}."

    best, second = ranking.order[:2]
    runner_up = standings[second]
    opening = f"{model_names([best], start=True)} has the lowest {label}"
    rival = model_names([second])
    delta = presentation.numbers.one(round(runner_up.delta, DELTA_DECIMALS), "criterion")
    gap = f"Δ{label} = {delta}"
    if runner_up.evidence is None:
        reason = statement(Note(ranking.doubts[key]))
        return (
            f"{opening}, ahead of {rival} ({gap}). That gap is not graded as evidence, because "
            f"{reason}."
        )
    if runner_up.evidence is Grade.EQUAL:
        equals = [name for name, standing in standings.items() if standing.evidence is Grade.EQUAL]
        if len(equals) == 1:
            return f"{opening}, but {rival} is equally good ({gap})."
        return f"{opening}, but {model_names(equals)} are equally good (Δ{label} < 2)."

    if len(standings) > 2:
        rival += ", the next best"
    if key == "bic":
        bayes_factor = factor_text(runner_up.bayes_factor, presentation).replace(">", "over ")
        gap += f"; Bayes factor {bayes_factor}"
    link = "but with only" if runner_up.evidence is Grade.WEAK else "with"
    return f"{opening}, {link} {strength(runner_up.evidence)} evidence for it over {rival} ({gap})."


def _test_sentence(test: NestedTest, presentation: Presentation) -> str:
    numbers = presentation.numbers
    whose = "corrected" if test.method.is_correction else "fit's own"
    return (
        f"For the terms that {model_names([test.full])} adds to {model_names([test.reduced])}, the "
        f"{whose} {test.test} is {numbers.one(test.statistic, 'criterion')} "
        f"(p {numbers.p_relation(test.p_value)})."
    )


def _tests_of_lowest(ranking: Ranking, presentation: Presentation) -> Iterator[str]:
    """Give the top-ranked model's nested tests, which stand in for grades if rows are dependent."""
    lowest = ranking.order[0]
    tests = [
        test
        for test in ranking.tests
        if lowest in (test.reduced, test.full) and not math.isnan(test.p_value)
    ]
    for test in tests[:MOST_TESTS]:
        yield _test_sentence(test, presentation)
    if ranking.best is not None:
        return
    if all(test.reliable for test in ranking.tests):
        yield "No model is named the best, as no test confirms the ranking."
    else:
        yield "No model is named the best, as the data are too few for a sound test."


def _disagreement(ranking: Ranking) -> Iterator[str]:
    """Name the graded criteria that prefer another model by more than a tie."""
    lowest = ranking.order[0]
    criteria_by_favourite: dict[str, list[str]] = {}
    for key, standings in ranking.standings.items():
        is_graded = key not in ranking.doubts
        if is_graded and lowest in standings and standings[lowest].delta > TIE:
            favourite = next(iter(standings))
            criteria_by_favourite.setdefault(favourite, []).append(METRICS[key].label)
    clauses = []
    for favourite, criteria in criteria_by_favourite.items():
        verb = "is" if len(criteria) == 1 else "are"
        clauses.append(f"{listed(criteria)} {verb} lowest for {model_names([favourite])}")
    if clauses:
        yield f"The criteria disagree, as they price parameters differently: {'; '.join(clauses)}."


def _sentences(ranking: Ranking, asked: str | None, presentation: Presentation) -> Iterator[str]:
    """Yield the sentences on one comparable set. `asked` is the criterion that the user chose."""
    if ranking.criterion == "qaic" and ranking.doubts.get("aic") is Topic.UNGRADED_OVERDISPERSED:
        yield presentation.numbers.format(
            "The data are overdispersed (ĉ = {:.3g}), so the models are ranked by QAIC.",
            ranking.dispersion,
        )
    yield _verdict(ranking, presentation)
    if ranking.needs_tests or ranking.is_contradicted:
        yield from _tests_of_lowest(ranking, presentation)
    else:
        yield from _disagreement(ranking)
    if asked == "bic_prime" and len({member.family for member in ranking.members}) > 1:
        yield DIFFERENT_NULLS


def verdicts(rankings: Rankings, presentation: Presentation) -> list[str]:
    """Return a paragraph for each set of models that can be ranked together."""
    paragraphs = []
    for ranking in rankings.ranked:
        if len(ranking.order) < 2:
            continue
        sentences = []
        if rankings.whole is None:
            sentences.append(f"{model_names(ranking.order, start=True)} can be ranked together.")
        sentences += _sentences(ranking, rankings.criterion, presentation)
        paragraphs.append(" ".join(sentences))
    if rankings.whole is None:
        paragraphs.append("The models cannot all be ranked together, so there is no overall best.")
    return paragraphs
