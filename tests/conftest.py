import json
from pathlib import Path

import pytest
import statsmodels.formula
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def r():
    """Values computed in R by the scripts in referee/."""
    files = Path(__file__).with_name("referee").glob("*.json")
    return {key: value for file in files for key, value in json.loads(file.read_text()).items()}


@pytest.fixture(params=["patsy", "formulaic"])
def engine(request, monkeypatch):
    monkeypatch.setattr(statsmodels.formula.options, "formula_engine", request.param)
