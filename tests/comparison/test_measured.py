"""Each compared model's evidence against the intercept-only model."""

from zoo import ols, simulated

import smreport as smr


def test_the_sign_of_bic_prime_says_which_side_it_favours():
    d = simulated()
    null = ols("y ~ 1", d)
    useful = ols("y ~ x", d)
    useless = ols("y ~ f", d)
    # Raftery (1995) calls a difference of 2 to 6 positive, and one over 10 very strong.
    assert useful.bic - null.bic < -10 and 2 < useless.bic - null.bic < 6
    frame = smr.compare([useful, useless]).to_frame()
    assert frame.evidence_bic_prime.tolist() == ["very strong for", "positive against"]
