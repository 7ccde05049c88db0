import pytest

import smreport as smr


@pytest.fixture
def check():
    """Return a function that asserts a result's metrics, given the expected values by key."""

    def check(result, expected, rel=1e-7, **options):
        evaluation = smr.evaluate(result, list(expected), **options)
        assert dict(evaluation) == pytest.approx(expected, rel=rel)

    return check
