"""How each model was fitted. What the models share goes in a note, and the rest in rows."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from smreport.compose.regression_table.aligned import AlignedEstimates
from smreport.compose.regression_table.grid import Panel
from smreport.compose.wording.names import model_names
from smreport.compose.wording.notes import attributed
from smreport.compose.wording.standard_errors import as_cell, errors_phrase
from smreport.document.parts import Cell, Row
from smreport.document.text import join, spans
from smreport.errors import listed
from smreport.model.fit import Fit

ABOUT = ("response", "estimator", "weights", "errors")
_STUBS = {
    "estimator": "Estimator",
    "weights": "Weights",
    "errors": "Standard errors",
    "clusters": "Clusters",
}


class Facts(NamedTuple):
    estimator: str
    weights: str
    errors: str
    clusters: str
    tests: str


@dataclass(frozen=True)
class About:
    """`asked` are the user's choice of rows, if they made one."""

    aligned: AlignedEstimates
    asked: Collection[str] | None

    def _weights(self, fit: Fit) -> str:
        if not fit.predictions:
            return ""
        p, labels, found = fit.required_predictions, self.aligned.presentation.labels, []
        precision = p.precision if p.trials is None else None
        for kind, values in (("precision", precision), ("frequency", p.frequency)):
            if values is not None:
                name = fit.used.name_of(values)
                own = labels.name(name) + " (frequency)" * (kind == "frequency") if name else kind
                found.append(own)
        return listed(found)

    def _errors(self, fit: Fit) -> str:
        names = fit.dependence.names(fit.used) if fit.errors.clusters else []
        labelled = [self.aligned.presentation.labels.name(name) for name in names if name]
        by = f" by {listed(labelled)}" if names and all(names) else ""
        return errors_phrase(fit.errors) + by

    @cached_property
    def _facts(self) -> dict[str, Facts]:
        found, numbers = {}, self.aligned.presentation.numbers
        for key, fit in self.aligned.fits.items():
            main = self.aligned.blocks[key][0]
            has_errors = any(estimate.std_error > 0 for estimate in main.entries)
            found[key] = Facts(
                fit.estimator,
                self._weights(fit),
                self._errors(fit),
                " × ".join(numbers.format("{:,}", count) for count in fit.errors.clusters),
                ("t" if main.uses_t else "z") * has_errors,
            )
        return found

    @cached_property
    def _differing(self) -> set[str]:
        columns = zip(Facts._fields, *self._facts.values(), strict=True)
        return {name for name, *values in columns if len(set(values)) > 1}

    @cached_property
    def _in_rows(self) -> list[str]:
        wanted = set(self._differing if self.asked is None else self.asked)
        if "errors" in wanted and any(facts.clusters for facts in self._facts.values()):
            wanted.add("clusters")
        return [name for name in _STUBS if name in wanted]

    @property
    def shows_response(self) -> bool:
        return self.asked is None or "response" in self.asked

    def responses(self, panel: Panel) -> list[str]:
        labels = self.aligned.presentation.labels
        return [labels.response(self.aligned.fit(key)) if key else "" for key in panel.models]

    def rows(self, panel: Panel) -> Iterator[Row]:
        aligned, word = self.aligned, self.aligned.presentation.style.word
        facts = [self._facts[aligned.source[key]] if key else None for key in panel.models]
        for name in self._in_rows:
            absent = "None" if name == "weights" else ""
            texts = [(getattr(own, name) or absent) if own else "" for own in facts]
            cells = map(Cell, map(as_cell, texts) if name == "errors" else texts)
            yield aligned.grid.row(word(_STUBS[name]), cells)

    @property
    def names_errors_once(self) -> bool:
        """Whether one sentence describes every model's standard errors."""
        first = next(iter(self._facts.values()))
        differs = {"errors", "clusters"} & (self._differing - set(self._in_rows))
        return bool(first.errors and first.tests) and not differs and "errors" not in self._in_rows

    def _sentences(self, facts: Facts, where: str) -> Iterator[str]:
        weights = facts.weights if "weights" not in self._in_rows else ""
        is_unnamed = weights.split(" and ")[0] in ("precision", "frequency")
        weighted = f"with {weights} weights" if is_unnamed else f"weighted by {weights}"
        if "estimator" not in self._in_rows:
            yield f"{facts.estimator} estimates{f', {weighted}' if weights else ''}."
        elif weights:
            yield f"The fit is {weighted}."
        if facts.tests and facts.errors and "errors" not in self._in_rows:
            errors = facts.errors
            if facts.clusters and "clusters" not in self._in_rows:
                errors += f" ({facts.clusters} clusters)"
            yield f"Standard errors{where} are {errors}."

    def _tests(self) -> list[str]:
        users: dict[str, list[str]] = {}
        for key, facts in self._facts.items():
            if facts.tests:
                users.setdefault(facts.tests, []).append(key)
        word = self.aligned.presentation.style.word
        clauses = (
            spans(word(kind), f" in {model_names(keys)}" * (len(users) > 1))
            for kind, keys in users.items()
        )
        return [spans("Tests use ", join(", and ", clauses), ".")] if users else []

    def notes(self, *, in_parentheses: bool) -> list[str]:
        where = ", in parentheses," * in_parentheses
        sentences = {key: self._sentences(own, where) for key, own in self._facts.items()}
        return attributed(sentences) + self._tests()
