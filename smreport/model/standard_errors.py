"""How a fit's standard errors were estimated. `compose` puts it into words."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

from smreport.model.kernels import Kernel


class ErrorKind(Enum):
    NONE = auto()
    CLASSICAL = auto()
    FIXED_SCALE = auto()
    MODEL_BASED = auto()
    OUTER_PRODUCT = auto()
    ROBUST = auto()
    CLUSTERED = auto()
    BIAS_REDUCED = auto()  # Mancl and DeRouen's, for clusters
    HAC = auto()
    PANEL_HAC = auto()
    DRISCOLL_KRAAY = auto()
    AUTOCORRELATED = auto()
    FAMA_MACBETH = auto()
    HUBER = auto()
    KERNEL_IID = auto()
    KERNEL_SANDWICH = auto()
    RUBIN = auto()


@dataclass(frozen=True)
class Errors:
    """How the standard errors were estimated.

    Your own adapter gives their name as `kind`, such as "Bootstrapped". With none, nothing is
    claimed about them.
    """

    kind: ErrorKind | str = ""
    robust_to: tuple[Literal["heteroscedasticity", "autocorrelation"], ...] = ()
    df: float | None = None  # for joint tests, where it is not the residual degrees of freedom
    clusters: tuple[int, ...] = ()  # how many, in each way
    variant: str = ""  # the library's code for it, such as HC3 or CRV3
    lags: float | None = None  # or the bandwidth of a kernel that weights every lag
    kernel: Kernel = Kernel.BARTLETT
    pooled_from: Errors | None = None  # those of each imputed data set, if they are robust


def robust(variant: str = "") -> Errors:
    """Describe errors that allow for heteroscedasticity."""
    return Errors(ErrorKind.ROBUST, ("heteroscedasticity",), variant=variant)


def clustered(
    counts: tuple[int, ...],
    df: float | None = None,
    variant: str = "",
    kind: ErrorKind = ErrorKind.CLUSTERED,
) -> Errors:
    """Describe errors that allow for any dependence within so many clusters."""
    return Errors(kind, ("heteroscedasticity", "autocorrelation"), df, counts, variant)


def serial(kind: ErrorKind, lags: int | None, df: float | None) -> Errors:
    """Describe errors that allow for correlation over so many periods."""
    if lags == 0:
        return Errors(kind, ("heteroscedasticity",), df, lags=lags)
    return Errors(kind, ("heteroscedasticity", "autocorrelation"), df, lags=lags)
