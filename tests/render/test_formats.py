"""Every format holds the same cells, keeps text as text, and compiles."""

import os
import re
import subprocess
import sys
import unicodedata
import zipfile

import docx
import numpy as np
import pytest
import reading
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from reading import cells, compile_latex, from_markdown, grid, pdf_pages, soup
from zoo import LINEAR, crime, fitted, ols, simulated

import smreport as smr

NASTY = [
    "a|b", "a*b*c", "car_wt", "<b>x</b>", "50%", "$5", "a&b", "a^b", "c~d", "[x]", "#1", r"\alpha",
    "{{ 7*7 }}", "=1+1", "I(x ** 2)", "C(g, Treatment('a'))[T.b]", "Größe", "収入", "two\nlines",
    "- item", "1. first", "*", "@cite", "`code`", "&amp;", "a--b", "[a](b)", "_a_", "(a) b", '"q"',
]  # fmt: skip
SUFFIXES = ["html", "md", "tex", "typ", "pdf", "docx", "xlsx", "csv", "txt"]


def nasty_table(texts):
    """Each text as a variable, a label, a model name, a note and the caption."""
    rng = np.random.default_rng(0)
    design = simulated()[[]].assign(**{text: rng.normal(size=200) for text in texts}, plain=1.0)
    result = sm.OLS(simulated().y, design).fit()
    names = {texts[0]: result, texts[-1] + " ": sm.OLS(simulated().x, design).fit()}
    options = {"notes": texts, "caption": " ".join(texts), "labels": {"plain": texts[0]}}
    return smr.table(names, stars=[0.1], **options)


def squeezed(text):
    return "".join(unicodedata.normalize("NFKC", text).replace("’", "'").split())


def test_all_formats_hold_the_same_cells(tmp_path):
    table = smr.table(
        {"A": fitted("ols"), "B": fitted("poisson")}, stars=True, statistic=["se", "p"]
    )
    expected = cells(table)
    assert grid(from_markdown(table.to_markdown())) == expected
    assert reading.word_grid(table.save(tmp_path / "t.docx")) == expected
    stored = [
        [c.strip().replace("-", "−") for c in r]
        for r in reading.csv_grid(table.save(tmp_path / "t.csv"))
    ]
    assert stored[: len(expected)] == expected
    sheet = reading.excel_cells(table.save(tmp_path / "t.xlsx"))
    for ours, theirs in zip(expected, sheet, strict=False):
        for text, cell in zip(ours, theirs, strict=True):
            if cell.data_type == "n" and cell.value is not None and "<" not in text:
                shown = float(re.sub(r"[^\d.-]", "", text.replace("−", "-")))
                assert cell.value == pytest.approx(shown, abs=0.0051)
            elif "<" not in text:
                assert (cell.value or "") == text
    assert sheet[3][1].value == pytest.approx(fitted("ols").params.Intercept, rel=1e-12)
    flat = squeezed("".join(map("".join, expected)))
    assert flat in squeezed(pdf_pages(table.save(tmp_path / "typst.pdf"))[0])
    pdf, _ = compile_latex(table.save(tmp_path / "t.tex", standalone=True))
    assert flat in squeezed(pdf_pages(pdf)[0]).replace("∗", "*")


def check_text_round_trips(texts, folder):
    table = nasty_table(texts)
    expected = cells(table)
    start = len(soup(table.to_html()).thead("tr"))
    assert [found[0] for found in expected[start : start + 2 * len(texts) : 2]] == [
        t.strip() for t in texts
    ]
    markdown = from_markdown(table.to_markdown())
    assert grid(markdown) == expected
    assert markdown.p.get_text() == " ".join(texts).strip()
    assert " ".join(texts).strip() in markdown("p")[1].get_text()
    assert reading.word_grid(table.save(folder / "t.docx"))[start][0] == texts[0]
    sheet = reading.excel_cells(table.save(folder / "t.xlsx"))
    assert [found[0].value for found in sheet[start + 1 :: 2][: len(texts)]] == texts
    assert not any(cell.data_type == "f" for found in sheet for cell in found)
    stored = reading.csv_grid(table.save(folder / "t.csv"))
    assert [found[0].removeprefix("'") for found in stored[start + 1 :: 2][: len(texts)]] == [
        t.removeprefix("'") for t in texts
    ]
    assert not any(re.match(r"[=+@]|-\D", field) for found in stored for field in found)
    return table


def test_text_stays_text(tmp_path):
    table = check_text_round_trips(NASTY, tmp_path)
    assert not soup(table.to_html())("b")
    printed = squeezed("".join(pdf_pages(table.save(tmp_path / "t.pdf"))))
    assert [text for text in NASTY if text.isascii() and squeezed(text) not in printed] == []


@given(
    st.lists(
        st.text(st.sampled_from("ab1 \\`*_{}[]()#+-.!|<>&$~^@:;%=\"'/é"), min_size=1, max_size=8)
        .map(str.strip)
        .filter(bool),
        min_size=1,
        max_size=6,
        unique=True,
    )
)
def test_any_text_round_trips(tmp_path, texts):
    check_text_round_trips(texts, tmp_path).save(tmp_path / "t.pdf")


@pytest.mark.parametrize("engine", ["pdflatex", "lualatex"])
def test_text_stays_text_in_latex(tmp_path, engine):
    pdf, _ = compile_latex(nasty_table(NASTY).save(tmp_path / "t.tex", standalone=True), engine)
    printed = (
        squeezed("".join(pdf_pages(pdf))).replace("∼", "~").replace("ˆ", "^").replace("˜", "~")
    )
    assert [text for text in NASTY if text != "収入" and squeezed(text) not in printed] == []
    assert "p<0.1" in printed


def test_every_character_with_a_latex_rule_compiles(tmp_path):
    codes = [*range(0x21, 0x7F), *range(0xA1, 0x250), *range(0x391, 0x3CA), *range(0x2010, 0x2300)]
    table = smr.table(fitted("ols"), notes=" ".join(map(chr, codes)))
    assert pdf_pages(compile_latex(table.save(tmp_path / "t.tex", standalone=True))[0])


@pytest.mark.parametrize("reader", ["markdown", "gfm"])
def test_markdown_survives_pandoc(tmp_path, reader):
    table = nasty_table(NASTY)
    table.save(tmp_path / "t.md")
    html = reading.run("pandoc", "-f", f"{reader}-smart", "--wrap=none", "t.md", folder=tmp_path)
    assert [[squeezed(c) for c in found] for found in grid(soup(html))] == [
        [squeezed(c) for c in found] for found in cells(table)
    ]


def test_fragments_compile_with_the_packages_that_they_name(tmp_path):
    options = [
        {"label": "tab:main", "caption": "Main"},
        {"caption": "Other", "decimal": ",", "style": "apa"},
        {},
    ]
    fragments = [smr.table([fitted("ols"), fitted("nb2")], **own).to_latex() for own in options]
    fragments.append(smr.compare([fitted("ols"), ols("murder ~ poverty")]).to_latex())
    packages = "".join(re.findall(r"\\usepackage\S+", fragments[0].splitlines()[0]))
    main = tmp_path / "main.tex"
    body = "\n".join([*fragments, r"See Table \ref{tab:main}."])
    main.write_text(
        rf"\documentclass{{article}}{packages}\usepackage{{lmodern}}\begin{{document}}{body}\end{{document}}"
    )
    pdf, log = compile_latex(main)
    assert "multiply" not in log and "SeeTable1." in squeezed("".join(pdf_pages(pdf)))


@pytest.mark.parametrize("route", ["latex", "typst"])
def test_wide_and_long_tables_stay_on_the_page(tmp_path, route):
    long = ols("y ~ x + C(firm)", simulated().assign(firm=np.arange(200) % 45))
    table = smr.table([long] * 15, caption="Wide", stars=True)
    if route == "latex":
        pdf, log = compile_latex(table.save(tmp_path / "t.tex", standalone=True))
        assert not re.search(r"Overfull \\[hv]box \(\d\d", log)
    else:
        pdf = table.save(tmp_path / "t.pdf")
    pages = pdf_pages(pdf)
    assert len(pages) >= 4 and all("Response" in page for page in pages[:-1])
    assert "".join(pages).count(f"{long.params.x:.3f}") >= 15


def test_figures_go_into_every_document(tmp_path):
    report = smr.report(fitted("ols"), title="Appendix")
    page = soup(report.save(tmp_path / "a.html").read_text(encoding="utf-8"))
    assert page.img["src"].startswith("data:image/png") and page.img["alt"] and page.figcaption
    assert not re.search(
        r"https?:|@import|url\(|<script|<link", re.sub(r'src="data:[^"]*"', "", report.to_html())
    )
    image = from_markdown(report.save(tmp_path / "my appendix.md").read_text(encoding="utf-8")).img
    assert (tmp_path / image["src"]).stat().st_size and image["alt"]
    (shape,) = docx.Document(report.save(tmp_path / "a.docx")).inline_shapes
    assert "Q–Q" in shape._inline.docPr.get("descr")
    assert "Figure 1" in "".join(pdf_pages(report.save(tmp_path / "typst.pdf")))
    pdf, log = compile_latex(report.save(tmp_path / "a.tex"))
    assert "Figure 1" in "".join(pdf_pages(pdf)) and not re.search(
        r"Overfull \\[hv]box \(\d\d", log
    )


OUTPUTS = {
    "select": lambda: smr.select(fitted("ols")),
    "describe": lambda: smr.describe(ols("y ~ x + g", simulated()), by="hit"),
    "combine": lambda: smr.combine(
        [smr.table({"A": [fitted("ols")], "B": [fitted("ols")]}, landscape=True), "Text."],
        prefix="A",
    ),
    "stacked": lambda: smr.table([ols("murder ~ poverty"), fitted("ols")], layout="stacked"),
    "crude": lambda: smr.table(fitted("logit"), crude=True, style="medical"),
    "evaluate": lambda: smr.evaluate(fitted("logit"), ci=0.9, resamples=100),
    "compare": lambda: smr.compare([fitted("ols"), ols("np.log(murder) ~ poverty")]),
    "diagnose": lambda: smr.diagnose(fitted("poisson")),
    "cross_validate": lambda: smr.cross_validate([fitted("ols"), ols("murder ~ poverty")]),
    "report": lambda: smr.report(
        [fitted("ols"), ols("murder ~ poverty")], sections=["metrics", "methods"]
    ),
}


@pytest.mark.parametrize("verb", OUTPUTS)
def test_every_object_saves_the_same_bytes_every_time(tmp_path, verb):
    for suffix in SUFFIXES:
        first, second = (OUTPUTS[verb]().save(tmp_path / f"{name}.{suffix}") for name in "ab")
        assert first.read_bytes() == second.read_bytes() != b"", suffix
        if suffix in ("docx", "xlsx"):
            assert {entry.date_time[0] for entry in zipfile.ZipFile(first).infolist()} == {1980}
    compile_latex(OUTPUTS[verb]().save(tmp_path / "whole.tex", standalone=True))


def test_methods_define_exactly_the_metrics_shown():
    report = smr.report(
        fitted("ols"), metrics=["mape", "bic_prime"], sections=["metrics", "methods"]
    )
    assert [term.text for term in soup(report.to_html())("dt")] == ["MAPE", "BIC′"]


def test_only_the_sections_picked_are_computed(monkeypatch):
    monkeypatch.setattr(smr.Predictions, "ranks", None)
    monkeypatch.setattr("smreport.findings.report.run_checks", None)
    assert "poverty" in smr.report(fitted("ols"), sections=["coefficients"]).to_html()


def test_markup_passes_through_on_purpose(tmp_path):
    beta = smr.Markup("β₁", html="β<sub>1</sub>", latex=r"$\beta_1$", typst="$beta_1$")
    table = smr.table({beta: ols("murder ~ poverty * single")}, labels={"poverty": beta})
    assert table.to_html().count("β<sub>1</sub>") == 3 and "β₁ × single" in table.to_markdown()
    assert table.to_latex().count(r"$\beta_1$") == table.to_typst().count("$beta_1$") == 3
    assert pdf_pages(table.save(tmp_path / "t.pdf"))


def test_templates_override_blocks_or_whole_files(tmp_path):
    block = '{% extends "smreport/table.html.j2" %}'
    block += "{% block notes %}<i>{{ table.caption }}</i>{% endblock %}"
    (tmp_path / "table.html.j2").write_text(block)
    (tmp_path / "document.md.j2").write_text("{{ document.tables | length }} table")
    table = smr.table(fitted("ols"), templates=tmp_path, caption="a<b")
    assert "<i>a&lt;b</i>" in table.to_html() and "poverty" in table.to_html()
    assert table.to_markdown() == "1 table"
    with pytest.raises(smr.SmreportError, match="not a folder"):
        smr.table(fitted("ols"), templates=tmp_path / "absent")


@pytest.mark.parametrize(
    ("language", "opens", "closes"),
    [(x, "{%", "%}") for x in ("html", "md", "typ")] + [("tex", "((*", "*))")],
)
@pytest.mark.parametrize("block", ["caption", "header", "body", "notes"])
def test_every_table_block_can_wrap_the_original(tmp_path, language, opens, closes, block):
    call = "((( super() )))" if language == "tex" else "{{ super() }}"
    parts = [f'extends "smreport/table.{language}.j2"', f"block {block}", "endblock"]
    first, second, last = (f"{opens} {part} {closes}" for part in parts)
    (tmp_path / f"table.{language}.j2").write_text(f"{first}{second}MINE{call}{last}")
    table = smr.table(fitted("ols"), caption="Cap")
    plain, changed = (
        table.save(tmp_path / f"{n}.{language}", templates=t).read_text("utf-8")
        for n, t in (("a", None), ("b", tmp_path))
    )
    assert "MINE" in changed and changed.replace("MINE", "").split() == plain.split()


def test_a_missing_extra_gives_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "typst", None)
    with pytest.raises(smr.SmreportError, match="pip install typst"):
        smr.table(fitted("ols")).save(tmp_path / "t.pdf")


def test_a_locale_that_is_not_utf8(tmp_path):
    code = (
        "import statsmodels.api as sm, smreport as smr, sys;"
        "data = sm.datasets.statecrime.load_pandas().data;"
        f"report = smr.report(sm.OLS.from_formula({LINEAR!r}, data).fit());"
        "assert 'matplotlib' not in sys.modules; print(report); report.save('a.md')"
    )
    locale = {
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
        "PYTHONIOENCODING": "ascii",
    }
    printed = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | locale
    )
    assert b"Spearman's rho" in printed and "ρ" in (tmp_path / "a.md").read_text(encoding="utf-8")
    assert str(len(crime)).encode() in printed


def test_symbols_reach_a_pdf_made_by_pandoc(tmp_path):
    smr.evaluate(fitted("logit")).save(tmp_path / "t.qmd")
    latex = reading.run("pandoc", "-f", "markdown", "-t", "latex", "t.qmd", folder=tmp_path)
    assert r"BIC\('\)" in latex and r"\(\rho\)" in latex and not set("′ρχ") & set(latex)


@pytest.mark.parametrize("other", ["my_app.typ", "my_app.qmd", "my app.md"])
def test_files_of_one_stem_keep_their_own_figures(other, tmp_path):
    smr.report(fitted("ols"), sections="figures").save(tmp_path / "my_app.md")
    (figure,) = (tmp_path / "my_app_files").iterdir()
    before = figure.read_bytes()
    smr.report(fitted("logit"), sections="figures").save(tmp_path / other)
    assert figure.read_bytes() == before and len(list(figure.parent.iterdir())) == 2
