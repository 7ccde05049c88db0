"""What each kind of standard error is called."""

from smreport.model.kernels import Kernel
from smreport.model.standard_errors import ErrorKind, Errors

# As each reads after "Standard errors are".
_NAMES = {
    ErrorKind.NONE: "none",
    ErrorKind.CLASSICAL: "classical",
    ErrorKind.FIXED_SCALE: "fixed scale",
    ErrorKind.MODEL_BASED: "model-based",
    ErrorKind.OUTER_PRODUCT: "OPG",
    ErrorKind.ROBUST: "robust",
    ErrorKind.CLUSTERED: "clustered",
    ErrorKind.BIAS_REDUCED: "bias-reduced and clustered",
    ErrorKind.HAC: "HAC",
    ErrorKind.PANEL_HAC: "panel HAC",
    ErrorKind.DRISCOLL_KRAAY: "Driscoll–Kraay",
    ErrorKind.AUTOCORRELATED: "robust to autocorrelation",
    ErrorKind.FAMA_MACBETH: "Fama–MacBeth",
    ErrorKind.HUBER: "Huber",
    ErrorKind.KERNEL_IID: "kernel (iid)",
    ErrorKind.KERNEL_SANDWICH: "kernel sandwich",
    ErrorKind.RUBIN: "by Rubin's rules",
}
_KERNELS = {
    Kernel.BARTLETT: "lag {:g}",
    Kernel.PARZEN: "Parzen kernel, lag {:g}",
    Kernel.QUADRATIC_SPECTRAL: "quadratic spectral kernel, bandwidth {:g}",
    Kernel.UNIFORM: "uniform kernel, lag {:g}",
    Kernel.CUSTOM: "custom kernel, lag {:g}",
}


def errors_phrase(errors: Errors) -> str:
    """Name the errors as a sentence does, without the number of clusters."""
    if isinstance(errors.kind, str):  # a user's own name: "Bootstrapped", but "HC3"
        is_acronym = errors.kind[:2].isupper()
        return errors.kind if is_acronym else errors.kind[:1].lower() + errors.kind[1:]
    name = _NAMES[errors.kind]
    if errors.pooled_from:
        return f"{name}, and {errors_phrase(errors.pooled_from)}"
    if errors.variant and errors.kind is ErrorKind.CLUSTERED:
        return f"{errors.variant} and {name}"
    if errors.kind is ErrorKind.HUBER:
        return f"{name} {errors.variant}"
    details = [errors.variant] if errors.variant else []
    if errors.lags is not None:
        details.append(_KERNELS[errors.kernel].format(errors.lags))
    return f"{name} ({', '.join(details)})" if details else name


def as_cell(phrase: str) -> str:
    """Give a phrase the capital that it has when it stands alone."""
    return phrase[:1].upper() + phrase[1:]


def errors_label(errors: Errors) -> str:
    """Name the errors for a table's cell, with the number of clusters."""
    label = as_cell(errors_phrase(errors))
    if not errors.clusters:
        return label
    return f"{label} ({' × '.join(f'{count:,}' for count in errors.clusters)} clusters)"
