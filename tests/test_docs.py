"""The manual's examples run, and give the values that their comments state."""

import ast
import doctest
import importlib
import re
from pathlib import Path

import pytest
from zoo import fitted, ols

import smreport as smr

ROOT = Path(__file__).parents[1]
PAGES = sorted(path.name for path in ROOT.glob("docs/*.md"))


def run_examples(path, scope):
    for code in re.findall(r"```python\n(.*?)```", path.read_text(encoding="utf-8"), re.S):
        exec(code, scope)
        for expression, stated in re.findall(r"^(\S.*)  # (True|'.*'|-?[\d.]+)$", code, re.M):
            expected = ast.literal_eval(stated)
            assert eval(expression, scope) == pytest.approx(expected, abs=5e-4), expression


@pytest.mark.parametrize("page", PAGES)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = {}
    run_examples(ROOT / "README.md", scope)
    run_examples(ROOT / "docs" / page, scope)
    assert "BIC′" in (tmp_path / "appendix.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "module",
    [
        "anova",
        "combine",
        "compare",
        "cross_validate",
        "describe",
        "diagnose",
        "effects",
        "evaluate",
        "hypotheses",
        "means",
        "pool",
        "report",
        "select",
        "table",
    ],
)
def test_docstring_examples(module):
    examples = {"base": ols("murder ~ poverty"), "full": fitted("ols")}
    outcome = doctest.testmod(
        importlib.import_module(f"smreport.api.verbs.{module}"), extraglobs=examples
    )
    assert outcome.attempted and not outcome.failed


def test_the_metrics_page_matches_the_declarations():
    page = (ROOT / "docs/metrics.md").read_text(encoding="utf-8").replace(r"\|", "|")
    rows = [f"| `{m.key}` | {m.label} | {m.definition} |" for m in smr.METRICS.values()]
    assert [line for line in page.splitlines() if line.startswith("| `")] == rows


def test_links_lead_somewhere():
    for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", path.read_text(encoding="utf-8")):
            assert (path.parent / target).exists(), (path.name, target)
