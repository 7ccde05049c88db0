"""What every statsmodels result has in common, read without touching its cached attributes."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from smreport.adapters.statsmodels.covariance import dependence_of, errors_of, notes_on_errors
from smreport.adapters.statsmodels.engines import model_spec, response_spec
from smreport.adapters.statsmodels.formula import read_terms
from smreport.errors import UnsoundFitError, UnsupportedModelError, listed
from smreport.formula.rows import Dropped, FrameColumns, Rows
from smreport.formula.terms import Column, Data, Terms
from smreport.model.capabilities import Design
from smreport.model.fit import Fit, Flaws, Specification
from smreport.model.notes import Note, Topic
from smreport.model.parameters import Equation, Meaning, Parameters, Ratio
from smreport.model.predictions import Predictions
from smreport.model.predictor import Mean, Predictor, Response
from smreport.model.standard_errors import Errors
from smreport.numerics.arrays import Array, Index, Mask, Matrix, floats
from smreport.numerics.basis import Basis

SHIFTS = ("offset", "exposure")
PER_ROW = (*SHIFTS, "weights", "freq_weights", "var_weights")


def unless_ones(weights: Any) -> Array | None:
    return None if weights is None or not np.count_nonzero(weights != 1) else floats(weights)


def has_converged(raw: Any) -> bool:
    found = vars(raw)
    if "results_constrained" in found:  # the outer flag is that of a fit with no iterations
        return has_converged(found["results_constrained"]._results)
    flag = (found.get("mle_retvals") or found).get("converged", True)
    return all(flag) if isinstance(flag, list) else bool(flag)  # a hurdle has one for each part


def unweighted(y: Array, predicted: Array, *_: object) -> Predictions:
    return Predictions(y, predicted)


class Source:
    def __init__(self, result: Any) -> None:
        self.raw = getattr(result, "_results", result)
        self.model = model = self.raw.model
        if model.endog is None:
            raise data_removed()
        if model.endog.ndim > 1:
            raise UnsupportedModelError(
                "The response has several columns. Fit one model for each response."
            )
        self.params: Array = floats(self.raw.params).ravel(order="F")
        if not math.isfinite(self.params.sum()):
            raise UnsoundFitError(
                "The fit failed: its estimates are not finite. Drop missing values "
                '(missing="drop"), rescale the predictors or try another optimiser.'
            )
        self.y: Array = floats(model.endog)
        self.matrix: Matrix = np.empty((len(self.y), 0)) if model.exog is None else model.exog
        self.size: int = self.matrix.shape[1]
        self.spec = model_spec(model.data) or model_spec(model.data.orig_exog)
        formula = vars(model.data).get("formula")
        self.formula: str | None = formula if isinstance(formula, str) else None
        self.first_name = 0  # where the design's columns start among the parameter names
        self.labels: dict[str, list[str]] = {}  # a refit, being on arrays, inherits these

    @cached_property
    def names(self) -> list[str]:
        return [str(name) for name in self.model.data.xnames[self.first_name :][: self.size]]

    @cached_property
    def terms(self) -> Terms:
        return read_terms(self.names, self.spec, self.formula, self.rows.frame)

    def named(self, columns: Mask | None) -> list[str]:
        return [] if columns is None else [self.names[place] for place in np.flatnonzero(columns)]

    @cached_property
    def rows(self) -> Rows:
        data = self.model.data
        frame, missing = vars(data).get("frame"), vars(data).get("missing_row_idx") or ()
        if not missing and isinstance(frame, pd.DataFrame) and len(frame) > len(data.endog):
            missing = np.flatnonzero(
                ~frame.index.isin(data.row_labels)
            ).tolist()  # GEE forgets them
        total = len(data.endog) + len(missing)
        if not missing:
            return Rows(total, None, data.row_labels, frame)
        used = np.delete(np.arange(total), missing)
        return Rows(total, used, data.row_labels, frame, ((len(missing), Dropped.MISSING),))

    @cached_property
    def response(self) -> tuple[str, str | None]:
        """Its name, and the level that counts as the event if it is not numeric."""
        names = self.model.data.ynames
        if not isinstance(names, list):
            return str(names), None
        name, bracket, level = str(names[0]).partition("[")
        if self.formula and bracket and level.endswith("]"):
            return name, level[:-1].removeprefix("T.")
        return f"{names[0]} / ({names[0]} + {names[1]})", None

    def read_response(self) -> Response:
        """For new data. It has a column for each level, or for successes and failures."""
        data = self.model.data
        if self.formula:
            spec = response_spec(data, self.spec)
            terms = read_terms(spec.column_names, spec, None, data.frame)
        else:
            names = data.ynames if isinstance(data.ynames, list) else [data.ynames]
            terms = Terms([Column.of_variable(str(name)) for name in names])

        def read(new: Data, rows: Index) -> Array:
            values = terms.encode(new, rows)
            return values[:, 0] if values.shape[1] == 1 else values

        return Response(terms.all_variables, read)

    def per_row(self, *names: str) -> dict[str, Array]:
        """The model's own arguments of these names, as its constructor takes them."""
        given = {name: vars(self.model).get(name) for name in names}
        found = {name: floats(values) for name, values in given.items() if values is not None}
        if "exposure" in found:  # stored as its log
            found["exposure"] = np.exp(found["exposure"])
        return found

    def shifts(self, uses: Sequence[str]) -> list[str]:
        return [name for name in SHIFTS if name in uses and vars(self.model).get(name) is not None]

    def offset(self, uses: Sequence[str]) -> Array | None:
        given = [floats(vars(self.model)[name]) for name in self.shifts(uses)]
        return floats(sum(given[1:], given[0])) if given else None

    def covariance(self, scale: float | None = None) -> Array:
        """The fit's own, where `scale` corrects that of a classical one."""
        found = vars(self.raw)
        if found.get("cov_params_default") is not None:
            return floats(found["cov_params_default"])
        if found.get("normalized_cov_params") is None:
            return np.full((self.params.size,) * 2, np.nan)
        factor = float(self.raw.scale) if scale is None else scale
        return floats(self.raw.normalized_cov_params) * factor

    def inference_df(self, df_resid: float) -> float | None:
        return float(vars(self.raw).get("df_resid_inference", df_resid)) if self.raw.use_t else None

    @cached_property
    def errors(self) -> Errors:
        return errors_of(self.raw)

    def parameters(
        self, covariance: Array, ratio: Ratio | None = None, **fields: Any
    ) -> Parameters:
        """Return the parameters of a model whose first ones are those of its design."""
        main = Equation(
            self.terms.columns, np.arange(self.size), Meaning(ratio=ratio), lambda: self.matrix
        )
        return Parameters(self.params, covariance, [main], **fields)

    def design(self, basis: Basis, family: Hashable, **fields: Any) -> Design:
        """Return the design of a model whose main equation uses the columns as they stand."""
        fields.setdefault("places", np.arange(self.size)[None])
        return Design(
            lambda: self.matrix,
            basis.rank,
            lambda: self.terms,
            family,
            cache(lambda: basis.spans(np.ones(len(self.y)))),
            **fields,
        )

    def predictor(self, mean: Mean, uses: Sequence[str] = (), **fields: Any) -> Predictor:
        common: dict[str, Any] = {
            "terms": self.terms,
            "matrix": self.matrix,
            "offset": self.offset(uses),
            "data": FrameColumns(self.rows.frame),
            "response": self.read_response,
            "sampler": unweighted,
        }
        return Predictor(
            mean,
            self.params,
            main=self.size,
            shifts=self.shifts(uses),
            **(common | fields),
        )

    def fit(
        self,
        *,
        uses: Sequence[str] = (),
        notes: Sequence[Note | str] = (),
        details: Mapping[str, str] | None = None,
        **fields: Any,
    ) -> Fit:
        """A Fit with the common fields filled in. `uses` are the per-row arguments it honours."""
        found = vars(self.model)
        given = [n for n in self.model._init_keys if n in PER_ROW and found.get(n) is not None]
        notes, details = [*notes, *notes_on_errors(self.raw)], dict(details or {})
        if ignored := [f"{name}=" for name in given if name not in uses]:
            notes.append(Note(Topic.IGNORED_ARGUMENT, (type(self.model).__name__, listed(ignored))))
        for name in self.shifts(uses):
            stored = found.get(f"_{name}_name")
            details[name.capitalize()] = str(stored) if stored not in (None, name) else "Yes"
        response, event = self.response
        recorded = [getattr(self.model, f"{kind}_weights_name", None) for kind in ("var", "freq")]
        weight_names = tuple(name for name in recorded if isinstance(name, str))
        common: dict[str, Any] = {
            "response": response,
            "specification": Specification(
                self.formula, event, tuple(details.items()), weight_names=weight_names
            ),
            "rows": self.rows,
            "errors": self.errors,
            "dependence": dependence_of(self.raw),
            "flaws": Flaws(has_converged(self.raw)),
        }
        return Fit(**(common | fields), notes=notes)


def data_removed() -> UnsoundFitError:
    return UnsoundFitError(
        "The model's data are gone: remove_data() or save(remove_data=True) was called on this "
        "result, or on another from the same model. Fit it again, and call smreport before "
        "removing the data."
    )


def data_changed() -> UnsoundFitError:
    return UnsoundFitError(
        "The estimates do not fit the model's data: either the response or the predictors were "
        "changed in place after fitting, or the optimiser stopped far from the optimum. Fit the "
        "model again, with a tighter tolerance if the data are unchanged."
    )


Reader = Callable[[Source], Fit]
