"""Counting the parameters of compared models by one rule."""

import pytest
from zoo import (
    firms,
    fitted,
    ols,
)

import smreport as smr


def test_the_scale_is_counted_for_all_or_none():
    plain = ols("y ~ x + t", firms)
    assert smr.compare([plain, fitted("mixed")]).to_frame().aic.tolist() == pytest.approx(
        [plain.aic + 2, fitted("mixed").aic]
    )
