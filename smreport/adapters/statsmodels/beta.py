"""Beta regression."""

from dataclasses import replace
from functools import partial

from statsmodels.othermod.betareg import BetaModel

from smreport.adapters.builders.equations import Equation, Equations, read_equations
from smreport.adapters.statsmodels.distributions import link_of
from smreport.adapters.statsmodels.penalised import reads
from smreport.adapters.statsmodels.source import Source
from smreport.likelihoods import means
from smreport.model.fit import Fit
from smreport.numerics.arrays import floats


@reads(BetaModel)
def read_beta(source: Source) -> Fit:
    theirs = source.model
    constant = (floats(theirs.exog_precision) == 1).all(axis=0)
    given = zip(theirs.data.xnames[source.size :], constant, strict=True)
    names = ["const" if is_one else name.removeprefix("precision-") for name, is_one in given]
    link, precision_link = link_of(theirs.link), link_of(theirs.link_precision)
    title = f"Precision ({precision_link.name})"
    names = source.labels.setdefault("precision", names)
    precision = Equation(title, "exog_precision", names, role="other", in_mean=False)
    model = Equations(
        estimator=f"Beta ({link.name})",
        outcome="continuous",
        equations=[Equation("Mean"), precision],
        read=read_beta,
        combine=link.inverse,
        link=link,
        density=partial(means.beta, "logpdf", link, precision_link),
        cdf=partial(means.beta, "cdf", link, precision_link),
        null_k=2,
        options={"link": theirs.link, "link_precision": theirs.link_precision},
    )
    fit = read_equations(source, model)
    details = (("Family", "Beta"), ("Link", link.name.capitalize()))
    return replace(fit, specification=fit.specification._replace(details=details))
