"""What an exponentiated coefficient is called."""

from smreport.model.parameters import Ratio

_NAMES = {
    Ratio.ODDS: "Odds ratio",
    Ratio.RISK: "Risk ratio",
    Ratio.HAZARD: "Hazard ratio",
    Ratio.RATE: "Rate ratio",
    Ratio.MEAN: "Mean ratio",
    Ratio.RELATIVE_RISK: "Relative risk ratio",
}


def ratio_name(ratio: Ratio | str) -> str:
    """Return a ratio's name as a heading has it. A user's adapter gives the name itself."""
    return ratio if isinstance(ratio, str) else _NAMES[ratio]
