"""Beta regression."""

from dataclasses import replace
from functools import partial

from statsmodels.othermod.betareg import BetaModel

from smreport.adapters.builders.equations import LikelihoodModel, Segment, read_equations
from smreport.adapters.statsmodels.distributions import link_of
from smreport.adapters.statsmodels.penalised import reads
from smreport.adapters.statsmodels.source import Source
from smreport.likelihoods import means
from smreport.model.fit import Fit
from smreport.model.parameters import Meaning
from smreport.numerics.arrays import floats


@reads(BetaModel)
def read_beta(source: Source) -> Fit:
    link = link_of(source.model.link)
    precision_link = link_of(source.model.link_precision)
    precision = Segment(
        Meaning(f"Precision ({precision_link.name})", "other"),
        "exog_precision",
        source.labels.setdefault("precision", _precision_names(source)),
        in_mean=False,
    )
    model = LikelihoodModel(
        estimator=f"Beta ({link.name})",
        outcome="continuous",
        segments=[Segment(Meaning("Mean")), precision],
        read=read_beta,
        mean=link.inverse,
        link=link,
        density=partial(means.beta, "logpdf", link, precision_link),
        cdf=partial(means.beta, "cdf", link, precision_link),
        null_k=2,
        options={"link": source.model.link, "link_precision": source.model.link_precision},
    )
    fit = read_equations(source, model)
    details = (("Family", "Beta"), ("Link", link.name.capitalize()))
    return replace(fit, specification=fit.specification._replace(details=details))


def _precision_names(source: Source) -> list[str]:
    """Name the columns of the precision's design, without statsmodels' prefix."""
    names = source.model.data.xnames[source.size :]
    are_ones = (floats(source.model.exog_precision) == 1).all(axis=0)
    return [
        "const" if is_ones else name.removeprefix("precision-")
        for name, is_ones in zip(names, are_ones, strict=True)
    ]
