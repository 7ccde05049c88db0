import pytest


@pytest.fixture
def unranked():
    """Return a function that says whether a comparison has no best model, Δ or weight."""

    def unranked(comparison):
        standings = comparison.to_frame().filter(regex="delta_|weight_")
        return comparison.best is None and standings.isna().all(axis=None)

    return unranked
