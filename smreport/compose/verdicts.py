"""Which model a comparison favours, and how firmly, in sentences."""

from collections.abc import Iterator

from smreport.comparison.ranking import Ranking, Rankings
from smreport.compose.names import model_names
from smreport.compose.presentation import Presentation
from smreport.compose.standings import factor_text
from smreport.core import thresholds
from smreport.core.thresholds import Grade
from smreport.errors import listed
from smreport.metrics import METRICS


def _verdict(ranking: Ranking, key: str, presentation: Presentation) -> str:
    (best, _), (second, standing), *_ = ranking.standings[key].items()
    label = METRICS[key].label
    delta = f"Δ{label} = {presentation.numbers.one(round(standing.delta, 9), 'criterion')}"
    favours = f"{label} favours {model_names([best])}, with {standing.evidence}"
    if key == "bic":
        factor = factor_text(standing.bayes_factor, presentation).replace(">", "over ")
        return f"{favours} evidence over {model_names([second])} ({delta}; Bayes factor {factor})."
    tied = [name for name, s in ranking.standings[key].items() if s.evidence is Grade.EQUAL]
    if not tied:
        return f"{favours} over {model_names([second])} ({delta})."
    are, more = ("is", "") if len(tied) == 1 else ("are", " or a little more")
    return (
        f"{model_names([best], start=True)} has the lowest {label}, but "
        f"{model_names(tied)} {are} equally good ({delta}{more})."
    )


def _sentences(ranking: Ranking, presentation: Presentation) -> Iterator[str]:
    standings = ranking.standings
    for key in dict.fromkeys([ranking.criterion, "aic", "bic", "qaic"]):
        if len(standings.get(key, ())) > 1:
            yield _verdict(ranking, key, presentation)
    winners: dict[str, list[str]] = {}
    for key, own in standings.items():
        winners.setdefault(next(iter(own)), []).append(METRICS[key].label)
    if len(winners) > 1:
        sides = "; ".join(f"{model_names([name])} by {listed(by)}" for name, by in winners.items())
        yield f"The criteria disagree, as they price parameters differently: the best is {sides}."
    dispersion = ranking.dispersion or 0
    if {"aic", "qaic"} <= standings.keys() and dispersion >= thresholds.OVERDISPERSION:
        yield presentation.numbers.format(
            "The data are overdispersed (ĉ = {:.3g}), so QAIC is the safer guide.", dispersion
        )
    if "bic" in standings and len({member.family for member in ranking.members}) > 1:
        yield (
            "Each kind of model has its own intercept-only model, so BIC′ does not compare them; "
            "BIC does, though its sign means nothing."
        )


def verdicts(rankings: Rankings, presentation: Presentation) -> list[str]:
    """A paragraph for each comparable set."""
    paragraphs = []
    for ranking in rankings.ranked:
        names = model_names((member.name for member in ranking.members), start=True)
        opening = [] if rankings.best else [f"{names} can be ranked together."]
        paragraphs.append(" ".join([*opening, *_sentences(ranking, presentation)]))
    if rankings.best is None:
        paragraphs.append("The models cannot all be ranked together, so there is no overall best.")
    return [paragraph for paragraph in paragraphs if paragraph]
