"""What every statsmodels result has in common, read without touching its cached attributes."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache, cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.discrete.conditional_models import ConditionalPoisson
from statsmodels.discrete.discrete_model import CountModel, NegativeBinomial, NegativeBinomialP
from statsmodels.genmod import families

from smreport.adapters.statsmodels.covariance import dependence_of, errors_of, notes_on_errors
from smreport.adapters.statsmodels.engines import model_spec, response_spec
from smreport.adapters.statsmodels.formula import read_terms
from smreport.errors import UnsoundFitError, UnsupportedModelError, convergence_remedy, listed
from smreport.formula.rows import Dropped, FrameColumns, Rows
from smreport.formula.terms import Column, Data, Terms
from smreport.model.capabilities import Design
from smreport.model.fit import Fit, Flaws, Specification
from smreport.model.notes import Note, Topic
from smreport.model.predictions import Predictions
from smreport.model.predictor import Mean, Predictor, Response
from smreport.model.standard_errors import Errors
from smreport.numerics.arrays import Array, Index, Mask, Matrix, floats, is_whole
from smreport.numerics.basis import Basis

SHIFTS = ("offset", "exposure")  # the arguments that are added to the linear predictor
PER_ROW = (*SHIFTS, "weights", "freq_weights", "var_weights")


def unless_ones(weights: Any) -> Array | None:
    """Return the weights, or None if they are all 1, so that later sums can skip them."""
    if weights is None or not np.count_nonzero(weights != 1):
        return None
    return floats(weights)


def has_converged(raw: Any) -> bool:
    """Say whether a result claims to have converged. One that makes no claim has."""
    attributes = vars(raw)
    if "results_constrained" in attributes:  # the outer flag is that of a fit with no iterations
        return has_converged(attributes["results_constrained"]._results)
    outcome = attributes.get("mle_retvals") or attributes
    flag = outcome.get("converged", True)
    return all(flag) if isinstance(flag, list) else bool(flag)  # a hurdle has one for each part


def unweighted(y: Array, predicted: Array, *_: object) -> Predictions:
    """Pair new rows' response with their predictions, for a model that takes no weights."""
    return Predictions(y, predicted)


class Source:
    """A statsmodels result, with its data as arrays.

    `raw` is the result without its pandas wrapper. `matrix` is the design, of `size` columns.
    """

    def __init__(self, result: Any) -> None:
        self.raw = getattr(result, "_results", result)
        model = self.raw.model
        if model.endog is None:
            raise data_removed()
        if model.endog.ndim > 1:
            raise UnsupportedModelError(
                "The response has several columns. Fit one model for each response."
            )
        self.params: Array = floats(self.raw.params).ravel(order="F")
        if not math.isfinite(self.params.sum()):
            raise UnsoundFitError(
                "The fit failed: its estimates are not finite. If the data have missing values, "
                f'pass missing="drop". {_convergence_remedy(model)}'
            )
        self.model = model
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
        """Name the design's columns."""
        names = self.model.data.xnames[self.first_name : self.first_name + self.size]
        return [str(name) for name in names]

    @cached_property
    def terms(self) -> Terms:
        return read_terms(self.names, self.spec, self.formula, self.rows.frame)

    def named(self, columns: Mask | None) -> list[str]:
        """Name the marked columns."""
        if columns is None:
            return []
        return [self.names[place] for place in np.flatnonzero(columns)]

    @cached_property
    def rows(self) -> Rows:
        """Return which of the user's rows were fitted."""
        data = self.model.data
        frame = vars(data).get("frame")
        missing = vars(data).get("missing_row_idx") or ()
        if not missing and isinstance(frame, pd.DataFrame) and len(frame) > len(data.endog):
            # GEE forgets which rows it dropped.
            missing = np.flatnonzero(~frame.index.isin(data.row_labels)).tolist()
        total = len(data.endog) + len(missing)
        if not missing:
            return Rows(total, None, data.row_labels, frame)
        used = np.delete(np.arange(total), missing)
        return Rows(total, used, data.row_labels, frame, ((len(missing), Dropped.MISSING),))

    @cached_property
    def response(self) -> tuple[str, str | None]:
        """Return the response's name, and the level that is the event if it is not numeric."""
        names = self.model.data.ynames
        if not isinstance(names, list):
            return str(names), None
        name, bracket, level = str(names[0]).partition("[")
        if self.formula and bracket and level.endswith("]"):
            return name, level.removesuffix("]").removeprefix("T.")
        successes, failures = names[:2]
        return f"{successes} / ({successes} + {failures})", None

    def read_response(self) -> Response:
        """Return how to read the response from new data.

        It may have a column for each level, or columns of successes and failures.
        """
        data = self.model.data
        if self.formula:
            spec = response_spec(data, self.spec)
            terms = read_terms(spec.column_names, spec, None, data.frame)
        else:
            names = data.ynames if isinstance(data.ynames, list) else [data.ynames]
            terms = Terms([Column.of_variable(str(name)) for name in names])

        def read(new_data: Data, rows: Index) -> Array:
            values = terms.encode(new_data, rows)
            return values[:, 0] if values.shape[1] == 1 else values

        return Response(terms.all_variables, read)

    def _was_given(self, argument: str) -> bool:
        return vars(self.model).get(argument) is not None

    def per_row(self, *names: str) -> dict[str, Array]:
        """Return those of these arguments that the model has, as its constructor takes them."""
        stored = vars(self.model)
        arguments = {name: floats(stored[name]) for name in names if self._was_given(name)}
        if "exposure" in arguments:  # stored as its log
            arguments["exposure"] = np.exp(arguments["exposure"])
        return arguments

    def frequency(self) -> Array | None:
        """Return a GLM's frequency weights, and refuse any that do not count rows."""
        if not vars(self.model).get("_has_freq_weights"):
            return None
        frequency = unless_ones(self.model.freq_weights)
        if frequency is not None and not is_whole(frequency):
            raise UnsoundFitError(
                "freq_weights count copies of a row, but these are not whole numbers. statsmodels "
                f"took the {len(frequency):,} rows for {frequency.sum():,.2f} observations, so its "
                "standard errors are wrong, even robust ones. Pass the weights as var_weights, "
                'with cov_type="HC0" if they are sampling or inverse-probability weights.'
            )
        return frequency

    def shifts(self, uses: Sequence[str]) -> list[str]:
        """Name those of the offset and the exposure that the model was given, and `uses`."""
        return [name for name in SHIFTS if name in uses and self._was_given(name)]

    def offset(self, uses: Sequence[str]) -> Array | None:
        """Return the offset plus the log of the exposure, or None if there is neither."""
        shifts = [floats(vars(self.model)[name]) for name in self.shifts(uses)]
        return reduce(np.add, shifts) if shifts else None

    def covariance(self, scale: float | None = None) -> Array:
        """Return the fit's covariance. If it is classical, `scale` replaces its dispersion."""
        attributes = vars(self.raw)
        if attributes.get("cov_params_default") is not None:
            return floats(attributes["cov_params_default"])
        if attributes.get("normalized_cov_params") is None:
            return np.full((self.params.size, self.params.size), np.nan)
        if scale is None:
            scale = float(self.raw.scale)
        return floats(self.raw.normalized_cov_params) * scale

    def inference_df(self, df_resid: float) -> float | None:
        """Return the degrees of freedom of the fit's t tests, or None if it uses z."""
        if not self.raw.use_t:
            return None
        return float(vars(self.raw).get("df_resid_inference", df_resid))

    @cached_property
    def errors(self) -> Errors:
        return errors_of(self.raw)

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
        """Return a Predictor with the common fields filled in."""
        common: dict[str, Any] = {
            "terms": self.terms,
            "matrix": self.matrix,
            "offset": self.offset(uses),
            "data": FrameColumns(self.rows.frame),
            "response": self.read_response,
            "sampler": unweighted,
        }
        shifts = self.shifts(uses)
        return Predictor(mean, self.params, main=self.size, shifts=shifts, **(common | fields))

    def fit(
        self,
        *,
        uses: Sequence[str] = (),
        notes: Sequence[Note | str] = (),
        details: Mapping[str, str] | None = None,
        **fields: Any,
    ) -> Fit:
        """Return a Fit with the common fields filled in.

        `uses` are the per-row arguments that the model honours.
        """
        details = {**(details or {}), **self._shift_details(uses)}
        response, event = self.response
        recorded = [getattr(self.model, f"{kind}_weights_name", None) for kind in ("var", "freq")]
        weight_names = tuple(name for name in recorded if isinstance(name, str))
        common: dict[str, Any] = {
            "response": response,
            "specification": Specification(
                self.formula,
                event,
                tuple(details.items()),
                weight_names=weight_names,
                is_rate=self._is_rate(uses),
            ),
            "rows": self.rows,
            "errors": self.errors,
            "dependence": dependence_of(self.raw),
            "flaws": Flaws(has_converged(self.raw)),
        }
        notes = [*notes, *notes_on_errors(self.raw), *self._notes_on_ignored(uses)]
        return Fit(**(common | fields), notes=notes)

    def _is_rate(self, uses: Sequence[str]) -> bool:
        """Say whether the mean is a rate times an exposure, which may be given as an offset."""
        if not self.shifts(uses):
            return False
        family = vars(self.model).get("family")
        if family is None:
            return isinstance(self.model, CountModel | ConditionalPoisson)
        return isinstance(family.link, families.links.Log) and not isinstance(
            family, families.Binomial
        )

    def _shift_details(self, uses: Sequence[str]) -> dict[str, str]:
        """Name the variables that are the offset and the exposure, where statsmodels kept them."""
        details = {}
        for shift in self.shifts(uses):
            variable = vars(self.model).get(f"_{shift}_name")
            details[shift.capitalize()] = "Yes" if variable in (None, shift) else str(variable)
        return details

    def _notes_on_ignored(self, uses: Sequence[str]) -> list[Note]:
        """Note the per-row arguments that the class accepted in silence, and does not use."""
        ignored = [
            f"{name}="
            for name in self.model._init_keys
            if name in PER_ROW and name not in uses and self._was_given(name)
        ]
        if not ignored:
            return []
        return [Note(Topic.IGNORED_ARGUMENT, (type(self.model).__name__, listed(ignored)))]


def check_groups(source: Source, rows_by_group: Any) -> None:
    """Refuse a grouped model whose data differ from the copy that it made for each group."""
    model = source.model
    order = np.concatenate([rows_by_group[label] for label in model.group_labels])
    for current, copies in ((model.endog, model.endog_li), (model.exog, model.exog_li)):
        has_same_columns = current.shape[1:] == copies[0].shape[1:]  # constraints change them
        if has_same_columns and not np.array_equal(current[order], np.concatenate(copies)):
            raise data_changed()


def data_removed() -> UnsoundFitError:
    return UnsoundFitError(
        "The model's data are gone: remove_data() or save(remove_data=True) was called on this "
        "result, or on another from the same model. Fit it again, and call smreport before "
        "removing the data."
    )


def _convergence_remedy(model: Any) -> str:
    return convergence_remedy(has_alpha=isinstance(model, NegativeBinomial | NegativeBinomialP))


def diverged(source: Source) -> UnsoundFitError:
    """Return the error for a fit that stopped where its model cannot even be evaluated."""
    return UnsoundFitError(
        "The fit did not converge, and stopped at estimates that have no likelihood. "
        + _convergence_remedy(source.model)
    )


def data_changed() -> UnsoundFitError:
    return UnsoundFitError(
        "The estimates do not fit the model's data: either the response or the predictors were "
        "changed in place after fitting, or the optimiser stopped far from the optimum. Fit the "
        "model again, with a tighter tolerance if the data are unchanged."
    )


type Reader = Callable[[Source], Fit]
