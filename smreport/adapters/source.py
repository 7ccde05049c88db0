"""What every statsmodels result has in common, read without touching its cached attributes."""

import math
import re
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from smreport.adapters.engines import model_spec
from smreport.adapters.formula import read_terms
from smreport.core.arrays import Array, Mask, Matrix, floats
from smreport.core.basis import Basis
from smreport.core.fit import Design, Errors, Fit
from smreport.core.lazy import lazy, once
from smreport.core.rows import Rows
from smreport.core.terms import Term
from smreport.errors import UnsoundFitError, UnsupportedModelError, listed

PER_ROW = ("offset", "exposure", "weights", "freq_weights", "var_weights")


def unless_ones(weights: Any) -> Array | None:
    return None if weights is None or not np.count_nonzero(weights != 1) else floats(weights)


def has_converged(raw: Any) -> bool:
    found = vars(raw)
    if "results_constrained" in found:  # the outer flag is that of a fit with no iterations
        return has_converged(found["results_constrained"]._results)
    flag = (found.get("mle_retvals") or found).get("converged", True)
    return all(flag) if isinstance(flag, list) else bool(flag)  # a hurdle has one for each part


class Source:
    def __init__(self, result: Any) -> None:
        self.raw = getattr(result, "_results", result)
        self.model = model = self.raw.model
        if model.endog is None:
            raise UnsoundFitError(
                "The model's data are gone: remove_data() or save(remove_data=True) was called "
                "on this result, or on another from the same model. Fit it again, and call "
                "smreport before removing the data."
            )
        if model.endog.ndim > 1:
            raise UnsupportedModelError(
                "The response has several columns. Fit one model for each response."
            )
        self.params: Array = floats(self.raw.params)
        if not math.isfinite(self.params.sum()):
            raise UnsoundFitError(
                "The fit failed: its estimates are not finite. Drop missing values "
                '(missing="drop"), rescale the predictors or try another optimiser.'
            )
        self.y: Array = floats(model.endog)
        self.matrix: Matrix = np.empty((len(self.y), 0)) if model.exog is None else model.exog
        self.spec = model_spec(model.data)
        formula = vars(model.data).get("formula")
        self.formula: str | None = formula if isinstance(formula, str) else None
        self.first_name = 0  # where the design's columns start among the parameter names
        self.labels: dict[str, list[str]] = {}  # a refit, being on arrays, inherits these

    @lazy
    def names(self) -> list[str]:
        names = self.model.data.xnames[self.first_name :][: self.matrix.shape[1]]
        return [str(name) for name in names]

    @lazy
    def terms(self) -> list[Term]:
        return list(read_terms(self.names, self.spec, self.formula, self.rows.frame).columns)

    def named(self, columns: Mask | None) -> list[str]:
        return [] if columns is None else [self.names[place] for place in np.flatnonzero(columns)]

    @lazy
    def rows(self) -> Rows:
        data = self.model.data
        missing = vars(data).get("missing_row_idx") or ()
        total = len(data.endog) + len(missing)
        frame = vars(data).get("frame")
        if not missing:
            return Rows(total, None, data.row_labels, frame)
        used = np.delete(np.arange(total), missing)
        return Rows(total, used, data.row_labels, frame, ((len(missing), "with missing values"),))

    @lazy
    def response(self) -> tuple[str, str | None]:
        """Its name, and the level that counts as the event if it is not numeric."""
        names = self.model.data.ynames
        if not isinstance(names, list):
            return str(names), None
        if self.formula and (level := re.fullmatch(r"(.+?)\[(?:T\.)?(.*)\]", names[0], re.S)):
            return level[1], level[2]
        return f"{names[0]} / ({names[0]} + {names[1]})", None

    def per_row(self, *names: str) -> dict[str, Array]:
        """The model's own arguments of these names, as its constructor takes them."""
        given = {name: vars(self.model).get(name) for name in names}
        found = {name: floats(values) for name, values in given.items() if values is not None}
        if "exposure" in found:  # stored as its log
            found["exposure"] = np.exp(found["exposure"])
        return found

    def offset(self, uses: Sequence[str]) -> Array | None:
        parts = [vars(self.model).get(name) for name in ("offset", "exposure") if name in uses]
        given = [floats(part) for part in parts if part is not None]
        return floats(sum(given[1:], given[0])) if given else None

    def covariance(self, scale: float | None = None) -> Array:
        """The fit's own, where `scale` corrects that of a classical one."""
        found = vars(self.raw)
        if found.get("cov_params_default") is not None:
            return floats(found["cov_params_default"])
        if self.raw.normalized_cov_params is None:
            return np.full((self.params.size,) * 2, np.nan)
        factor = float(self.raw.scale) if scale is None else scale
        return floats(self.raw.normalized_cov_params) * factor

    def inference_df(self, df_resid: float) -> float | None:
        return float(vars(self.raw).get("df_resid_inference", df_resid)) if self.raw.use_t else None

    @lazy
    def errors(self) -> Errors:
        inner = vars(self.raw).get("results_constrained", self.raw)
        kind, options = getattr(inner, "cov_type", "nonrobust"), getattr(inner, "cov_kwds", {})
        if kind == "nonrobust":
            return Errors()
        if kind.startswith("fixed"):
            return Errors("Fixed scale")
        if kind.upper().startswith("HC"):
            return Errors(f"Robust ({kind.upper()})", ("heteroscedasticity",))
        if kind.lower().startswith("cluster"):
            groups = np.asarray(options["groups"])
            counts = [f"{len(np.unique(way)):,}" for way in groups.reshape(len(groups), -1).T]
            variant = f", {kind[8:].upper()}" if kind[8:] else ""
            label = f"Clustered ({' × '.join(counts)} clusters{variant})"
        else:
            name = {"hac-panel": "Panel HAC", "hac-groupsum": "Driscoll–Kraay"}.get(kind.lower())
            label = f"{name or 'HAC'} (lag {options.get('maxlags')})"
        df = getattr(inner, "df_resid_inference", None)
        return Errors(label, ("heteroscedasticity", "autocorrelation"), df)

    def design(self, basis: Basis, family: Hashable, **fields: Any) -> Design:
        """For a model whose main equation uses the design as it stands."""
        spans_constant = once(lambda: basis.spans(np.ones(len(self.y))))
        return Design(
            lambda: self.matrix, basis.rank, lambda: self.terms, family, spans_constant, **fields
        )

    def fit(
        self,
        *,
        uses: Sequence[str] = (),
        notes: Sequence[str] = (),
        details: dict[str, str] | None = None,
        **fields: Any,
    ) -> Fit:
        """A Fit with the common fields filled in. `uses` are the per-row arguments it honours."""
        found = vars(self.model)
        given = [n for n in self.model._init_keys if n in PER_ROW and found.get(n) is not None]
        notes, details = list(notes), dict(details or {})
        if ignored := [f"{name}=" for name in given if name not in uses]:
            notes.append(ignored_note(self.model, listed(ignored)))
        for name in ("offset", "exposure"):
            if name in given and name in uses:
                stored = found.get(f"_{name}_name")
                details[name.capitalize()] = str(stored) if stored not in (None, name) else "Yes"
        label = self.errors.label
        if (
            label[:10] == "Robust (HC"
            and label[10] != "0"
            and not hasattr(type(self.raw), "cov_HC3")
        ):
            notes.append(f"For this model statsmodels computes {label[8:11]} errors as HC0.")
        response, event = self.response
        common: dict[str, Any] = {
            "response": response,
            "event": event,
            "formula": self.formula,
            "rows": self.rows,
            "errors": self.errors,
            "converged": has_converged(self.raw),
        }
        return Fit(**(common | fields), notes=notes, details=details)


def ignored_note(model: Any, argument: str) -> str:
    return f"{type(model).__name__} ignores {argument}, so the fit and its metrics do too."


def data_changed() -> UnsoundFitError:
    return UnsoundFitError(
        "The estimates do not fit the model's data: either the response or the predictors were "
        "changed in place after fitting, or the optimiser stopped far from the optimum. Fit the "
        "model again, with a tighter tolerance if the data are unchanged."
    )


Reader = Callable[[Source], Fit]
