"""How each model was fitted. What the models share goes in a note, and the rest in rows."""

from collections.abc import Collection, Iterator, Sequence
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
from smreport.estimates.wald import Method
from smreport.findings.weights import Weights, weights_of
from smreport.model.fit import Fit

ABOUT = ("response", "estimator", "weights", "errors")

# The title of each fact's row, in the rows' order.
_STUBS = {
    "estimator": "Estimator",
    "weights": "Weights",
    "errors": "Standard errors",
    "clusters": "Clusters",
}


class _Facts(NamedTuple):
    """How one model was fitted, in words. A fact that does not apply is empty."""

    estimator: str
    weights: str
    errors: str
    clusters: str
    distribution: str  # of its tests: t or z

    def cell(self, name: str) -> str:
        """Word one of the facts for its row."""
        if name == "weights":
            return self.weights or "None"
        if name == "errors":
            return as_cell(self.errors)
        return str(getattr(self, name))


@dataclass(frozen=True)
class About:
    """The rows and notes on how the models were fitted. `asked` is the user's choice of rows."""

    aligned: AlignedEstimates
    asked: Collection[str] | None

    def _weights(self, weights: Sequence[Weights]) -> str:
        """Name each set of weights by its variable, or else by its kind."""
        names = []
        for kind, variable in weights:
            if variable is None:
                names.append(str(kind))
                continue
            label = self.aligned.presentation.labels.name(variable)
            names.append(f"{label} (frequency)" if kind == "frequency" else label)
        return listed(names)

    def _weighted(self, fit: Fit) -> str:
        """Say how a fit is weighted, within a sentence."""
        weights = weights_of(fit)
        if all(each.variable is not None for each in weights):
            return f"weighted by {self._weights(weights)}"
        return f"with {listed(each.kind for each in weights)} weights"

    def _errors(self, fit: Fit) -> str:
        """Describe the standard errors, naming the clusters' variables if all are known."""
        phrase = errors_phrase(fit.errors)
        names = fit.dependence.names(fit.used) if fit.errors.clusters else []
        labelled = [self.aligned.presentation.labels.name(name) for name in names if name]
        if names and all(names):
            return f"{phrase} by {listed(labelled)}"
        return phrase

    @cached_property
    def _facts(self) -> dict[str, _Facts]:
        numbers = self.aligned.presentation.numbers
        facts = {}
        for key, fit in self.aligned.fits.items():
            main = self.aligned.entries[key][0]
            distribution = ""
            if any(entry.std_error > 0 for entry in main.entries):
                distribution = "t" if main.uses_t else "z"
            facts[key] = _Facts(
                estimator=fit.estimator,
                weights=self._weights(weights_of(fit)),
                errors=self._errors(fit),
                clusters=" × ".join(numbers.format("{:,}", n) for n in fit.errors.clusters),
                distribution=distribution,
            )
        return facts

    def _differs(self, name: str) -> bool:
        """Say whether the models differ in one of the facts."""
        return len({getattr(facts, name) for facts in self._facts.values()}) > 1

    @cached_property
    def _in_rows(self) -> list[str]:
        """The facts that get rows: those asked for, or else those in which the models differ."""
        wanted = set(filter(self._differs, _STUBS) if self.asked is None else self.asked)
        if "errors" in wanted and any(facts.clusters for facts in self._facts.values()):
            wanted.add("clusters")
        return [name for name in _STUBS if name in wanted]

    @property
    def shows_response(self) -> bool:
        return self.asked is None or "response" in self.asked

    def responses(self, panel: Panel) -> list[str]:
        """Name the response in each of a panel's columns."""
        labels = self.aligned.presentation.labels
        return panel.across({key: labels.response(self.aligned.fit(key)) for key in panel.keys}, "")

    def rows(self, panel: Panel) -> Iterator[Row]:
        """Yield a panel's row for each fact that has one."""
        aligned = self.aligned
        for name in self._in_rows:
            texts = {key: self._facts[aligned.source[key]].cell(name) for key in panel.keys}
            stub = aligned.presentation.style.word(_STUBS[name])
            yield aligned.grid.row(stub, map(Cell, panel.across(texts, "")))

    @property
    def names_errors_once(self) -> bool:
        """Whether one sentence describes every model's standard errors."""
        if "errors" in self._in_rows or self._differs("errors"):
            return False
        if "clusters" not in self._in_rows and self._differs("clusters"):
            return False
        first = next(iter(self._facts.values()))
        return bool(first.errors and first.distribution)

    def _sentences(self, key: str, *, in_parentheses: bool) -> Iterator[str]:
        """Yield the facts about one model that have no row."""
        facts = self._facts[key]
        weighted = ""
        if facts.weights and "weights" not in self._in_rows:
            weighted = self._weighted(self.aligned.fits[key])
        if "estimator" in self._in_rows:
            if weighted:
                yield f"The fit is {weighted}."
        elif weighted:
            yield f"{facts.estimator} estimates, {weighted}."
        else:
            yield f"{facts.estimator} estimates."

        if facts.distribution and facts.errors and "errors" not in self._in_rows:
            errors = facts.errors
            if facts.clusters and "clusters" not in self._in_rows:
                errors += f" ({facts.clusters} clusters)"
            subject = "Standard errors, in parentheses," if in_parentheses else "Standard errors"
            yield f"{subject} are {errors}."

    def _distributions(self, *, has_corrected_metric: bool) -> Iterator[str]:
        """Yield the sentence that says whether the tests use t or z."""
        models_using: dict[str, list[str]] = {}
        subject = "Uncorrected tests use " if has_corrected_metric else "Tests use "
        for key, facts in self._facts.items():
            entries = self.aligned.entries[key][0].entries
            tested = [entry for entry in entries if entry.std_error > 0 and not entry.diverging]
            methods = {entry.method for entry in tested}
            joint_methods = {entry.joint.method for entry in entries}
            if (methods | joint_methods) - {Method.OWN}:
                subject = "Uncorrected tests use "
            if Method.OWN in methods:
                models_using.setdefault(facts.distribution, []).append(key)
        clauses = []
        for distribution, keys in models_using.items():
            clause = self.aligned.presentation.style.word(distribution)
            if len(models_using) > 1:
                clause = spans(clause, f" in {model_names(keys)}")
            clauses.append(clause)
        if clauses:
            yield spans(subject, join(", and ", clauses), ".")

    def notes(self, *, in_parentheses: bool, has_corrected_metric: bool) -> list[str]:
        """Return the notes. `in_parentheses` adds that the standard errors are shown so."""
        sentences = {
            key: self._sentences(key, in_parentheses=in_parentheses) for key in self._facts
        }
        distributions = self._distributions(has_corrected_metric=has_corrected_metric)
        return [*attributed(sentences), *distributions]
