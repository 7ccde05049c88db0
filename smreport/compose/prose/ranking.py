"""Which model a comparison favours, and how firmly, in sentences."""

from collections.abc import Iterator

from smreport.comparison.nested import NestedTest
from smreport.comparison.ranking import TIE, Ranking, Rankings
from smreport.compose.tables.standings import factor_text, strength
from smreport.compose.wording.names import model_names
from smreport.compose.wording.notes import statement
from smreport.compose.wording.presentation import Presentation
from smreport.errors import listed
from smreport.metrics import METRICS
from smreport.model.notes import Note, Topic
from smreport.model.thresholds import Grade

MOST_TESTS = 3


def _verdict(ranking: Ranking, presentation: Presentation) -> str:
    key = ranking.criterion
    standings, label = ranking.standings[key], METRICS[key].label
    tied = [name for name, standing in standings.items() if standing.delta <= TIE]
    if len(tied) > 1:
        return f"{model_names(tied, start=True)} tie for the lowest {label}."
    (best, _), (second, standing), *others = standings.items()
    delta = f"Δ{label} = {presentation.numbers.one(round(standing.delta, 4), 'criterion')}"
    lowest = f"{model_names([best], start=True)} has the lowest {label}"
    rival = model_names([second]) + ", the next best" * bool(others)
    if standing.evidence is None:
        why = statement(Note(ranking.doubts[key]))
        ahead = f"{lowest}, ahead of {model_names([second])} ({delta})."
        return f"{ahead} That gap is not graded as evidence, because {why}."
    if standing.evidence is Grade.EQUAL:
        equal = [name for name, s in standings.items() if s.evidence is Grade.EQUAL]
        are = (
            f"is equally good ({delta})" if len(equal) == 1 else f"are equally good (Δ{label} < 2)"
        )
        return f"{lowest}, but {model_names(equal)} {are}."
    if key == "bic":
        factor = factor_text(standing.bayes_factor, presentation).replace(">", "over ")
        delta += f"; Bayes factor {factor}"
    joint = "but with only" if standing.evidence is Grade.WEAK else "with"
    return (
        f"{lowest}, {joint} {strength(standing.evidence)} evidence for it over {rival} ({delta})."
    )


def _test(test: NestedTest, presentation: Presentation) -> str:
    numbers = presentation.numbers
    return (
        f"For the terms that {model_names([test.full])} adds to {model_names([test.reduced])}, the "
        f"fit's own {test.test} is {numbers.one(test.statistic, 'criterion')} "
        f"(p {numbers.p_relation(test.p_value)})."
    )


def _instead(ranking: Ranking, presentation: Presentation) -> Iterator[str]:
    """What stands in for the grades of dependent data."""
    near = [t for t in ranking.tests if ranking.order[0] in (t.reduced, t.full) and t.p_value >= 0]
    yield from (_test(test, presentation) for test in near[:MOST_TESTS])
    if ranking.best is None:
        rough = any(not test.reliable for test in near)
        why = (
            "the data are too few for that test to be trusted"
            if rough
            else "no test confirms the ranking"
        )
        yield f"No model is named the best, as {why}."


def _disagreement(ranking: Ranking) -> Iterator[str]:
    """Only of criteria that are graded, and that prefer another model by more than a tie."""
    lowest, others = ranking.order[0], dict[str, list[str]]()
    for key, standings in ranking.standings.items():
        if key not in ranking.doubts and lowest in standings and standings[lowest].delta > TIE:
            others.setdefault(next(iter(standings)), []).append(METRICS[key].label)
    if others:
        sides = (
            f"{listed(by)} {'is' if len(by) == 1 else 'are'} lowest for {model_names([name])}"
            for name, by in others.items()
        )
        yield f"The criteria disagree, as they price parameters differently: {'; '.join(sides)}."


def _sentences(ranking: Ranking, asked: str | None, presentation: Presentation) -> Iterator[str]:
    if len(ranking.order) < 2:
        return
    if ranking.criterion == "qaic" and ranking.doubts.get("aic") is Topic.UNGRADED_OVERDISPERSED:
        yield presentation.numbers.format(
            "The data are overdispersed (ĉ = {:.3g}), so the models are ranked by QAIC.",
            ranking.dispersion,
        )
    yield _verdict(ranking, presentation)
    yield from _instead(ranking, presentation) if ranking.needs_tests else _disagreement(ranking)
    if asked == "bic_prime" and len({member.family for member in ranking.members}) > 1:
        yield (
            "Each kind of model has its own intercept-only model, so BIC′ does not compare them; "
            "BIC does."
        )


def verdicts(rankings: Rankings, presentation: Presentation) -> list[str]:
    """A paragraph for each comparable set."""
    paragraphs = []
    for ranking in rankings.ranked:
        sentences = list(_sentences(ranking, rankings.criterion, presentation))
        if sentences and rankings.whole is None:
            sentences.insert(0, f"{model_names(ranking.order, start=True)} can be ranked together.")
        paragraphs.append(" ".join(sentences))
    if rankings.whole is None:
        paragraphs.append("The models cannot all be ranked together, so there is no overall best.")
    return [paragraph for paragraph in paragraphs if paragraph]
