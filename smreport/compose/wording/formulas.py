"""The formulas inside the definitions of metrics."""

import re

from smreport.document.maths import maths
from smreport.document.text import spans

# A formula comes before any shorter one that it starts with, as the first match is taken.
FORMULAS = (
    "1 − SSE/SST",
    "1 − SSE/Σy²",
    "1 − SSE/SSE₀",
    "1 − (1 − R²)(n − 1)/(n − rank)",
    "1 − ℓ/ℓ₀",
    "1 − (ℓ − k)/ℓ₀",
    "1 − exp(−2(ℓ − ℓ₀)/n)",
    "(τ − 1)·e",
    "τ·e",
    "√(SSE/residual df)",
    "−2ℓ + 2k ln ln n",
    "−2ℓ + 2k",
    "−2ℓ + 2K + 2K(K + 1)/(n − K − 1)",
    "2K(K + 1)/(n − K − 1)",
    "−2ℓ + k ln n",
    "n ln(SSE/n) + 2·rank",
    "−2ℓ/ĉ + 2(k + 1)",
    "(deviance + 2·trace(ΩV))/φ",
    "2(ℓ − ℓ₀)",
    "exp(−Δ/2)",
    "exp(ΔBIC/2)",
    "n·R²",
    "SSE₀",
    "ℓ₀",
)
_ANY_FORMULA = re.compile(f"({'|'.join(map(re.escape, FORMULAS))})")


def with_maths(definition: str) -> str:
    """Return a definition with each known formula in it set as mathematics."""
    if type(definition) is not str:  # the user's own markup
        return definition
    pieces = _ANY_FORMULA.split(definition)
    return spans(*(maths(piece) if piece in FORMULAS else piece for piece in pieces))
