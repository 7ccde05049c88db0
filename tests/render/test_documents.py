"""Several outputs in one document, and tables inside other people's documents."""

import re

import docx
import pytest
import reading
from pypdf import PdfReader
from reading import compile_latex, pdf_pages, words
from zoo import fitted, ols, simulated

import smreport as smr
from smreport.compose.tables import standings
from smreport.compose.wording import formulas
from smreport.diagnostics.catalogue import CHECKS

D = simulated().assign(**{f"v{n}": simulated(seed=n + 1).x for n in range(12)})


def article(options, body, folder):
    packages = "".join(re.findall(r"\\usepackage\S+", body.splitlines()[0]))
    main = folder / "main.tex"
    main.write_text(
        rf"\documentclass[{options}]{{article}}{packages}\usepackage{{lmodern}}"
        rf"\begin{{document}}{body}\end{{document}}"
    )
    return compile_latex(main)


def flat(pdf):
    return "".join("".join(pdf_pages(pdf)).split())


def test_one_run_of_numbers_in_every_format(tmp_path):
    figure = smr.report(fitted("ols"), sections="figures", title="Checks")
    items = [smr.describe(fitted("ols")), "Some *text*.", smr.table(fitted("ols")), figure]
    combined = smr.combine([*items, smr.table(fitted("ols"))], title="Appendix", prefix="A")
    wanted = "TableA1.Summarystatistics", "Some*text*.", "TableA3.Regression", "FigureA1."
    word = docx.Document(combined.save(tmp_path / "c.docx"))
    texts = [words(combined), " ".join(paragraph.text for paragraph in word.paragraphs)]
    texts += [flat(combined.save(tmp_path / "typst.pdf"))]
    texts += [flat(compile_latex(combined.save(tmp_path / "c.tex"))[0])]
    for text in texts:
        assert all(piece in "".join(text.split()) for piece in wanted)
    assert words(combined).count("OLS estimates.") == 2
    assert "Table S2." in words(
        smr.report(fitted("ols"), prefix="S", sections=["models", "metrics"])
    )


def test_bad_items():
    with pytest.raises(smr.OptionError, match="Pass text"):
        smr.combine([fitted("ols")])
    with pytest.raises(smr.OptionError, match="Two tables"):
        smr.combine([smr.table(fitted("ols"), label="tab:a")] * 2)


@pytest.mark.parametrize("options", ["12pt", "twocolumn"])
def test_fragments_fit_other_classes_without_scaling(tmp_path, options):
    twelve = ols("y ~ " + " + ".join(f"v{n}" for n in range(12)), D)
    long = ols("y ~ x + C(firm)", D.assign(firm=D.index % 30))
    tables = [smr.table([fitted("ols")] * 6, stars=True, style="economics", caption="Six")]
    tables += [smr.table([twelve] * 2, caption="Twelve"), smr.table(long, caption="Long")]
    fragments = [table.to_latex() for table in tables]
    body = "\n".join([*fragments, smr.combine(tables[:1], prefix="A").to_latex(), fragments[0]])
    assert r"\begin{longtable}" not in fragments[1]
    assert not re.search("resizebox|scriptsize|tiny", body)
    pdf, log = article(options, body, tmp_path)
    assert "Overfull \\hbox" not in log and "too large" not in log
    assert all(caption in flat(pdf) for caption in ("Table3:Long", "TableA1:Six", "Table4:Six"))


def test_a_bare_tabular(tmp_path):
    bare = smr.table(fitted("ols"), caption="Left out").to_latex(float=False)
    assert re.findall(r"\\begin\{(.*?)\}", bare) == ["tabular"] and "Left out" not in bare
    assert "OLSestimates" in flat(article("10pt", bare, tmp_path)[0])
    with pytest.raises(smr.OptionError, match="for LaTeX"):
        smr.table(fitted("ols")).save(tmp_path / "t.docx", float=False)


def test_a_landscape_table_is_not_split(tmp_path):
    wide = smr.table([fitted("ols")] * 10, stars=True, landscape=True, caption="Wide")
    combined = smr.combine([wide, "After."], title="T")
    for pdf in (
        combined.save(tmp_path / "typst.pdf"),
        compile_latex(combined.save(tmp_path / "t.tex"))[0],
    ):
        pages = PdfReader(pdf).pages
        turned = [p for p in pages if p.rotation or p.mediabox.width > p.mediabox.height]
        assert len(turned) == 1 and turned[0] is not pages[-1] and "ontinued" not in flat(pdf)
    word = docx.Document(combined.save(tmp_path / "t.docx"))
    assert [s.page_width > s.page_height for s in word.sections] == [False, True, False]


def test_figures_in_a_pdf_are_vector(tmp_path):
    pdf = smr.report(fitted("ols"), sections="figures").save(tmp_path / "t.pdf")
    assert not any(page.images for page in PdfReader(pdf).pages)


def test_formulas_are_set_as_maths(tmp_path):
    texts = [m.definition for m in (*smr.METRICS.values(), *CHECKS)] + [*standings.GRADES.values()]
    assert all(any(formula in text for text in texts) for formula in formulas.FORMULAS)
    report = smr.report(fitted("ols"), metrics=list(smr.METRICS), sections=["metrics", "methods"])
    assert r"$-2\ell +k\ln n$" in report.to_latex() and "$- 2 ell + k ln n$" in report.to_typst()
    assert "Akaike" in flat(report.save(tmp_path / "typst.pdf"))
    assert "Akaike" in flat(compile_latex(report.save(tmp_path / "t.tex"))[0])


def test_quarto_gets_a_caption_that_it_can_refer_to():
    markdown = smr.table(fitted("ols"), label="tbl-main", caption="Main").to_markdown()
    assert "|\n\n: Main {#tbl-main}\n" in markdown and "<a " not in markdown


@pytest.mark.parametrize("engine", ["pdflatex", "lualatex"])
def test_plain_markdown_keeps_its_symbols_through_pandoc(tmp_path, engine):
    smr.evaluate(fitted("logit")).save(tmp_path / "t.md")
    reading.run("pandoc", "-s", "t.md", "-o", "t.tex", folder=tmp_path)
    pdf, log = compile_latex(tmp_path / "t.tex", engine)
    assert "BIC′" in flat(pdf) and "Missing character" not in log


@pytest.mark.parametrize("caption", ["Main", ""])
def test_quarto_may_read_only_the_html_tables_that_it_is_to_number(caption):
    def element(label):
        return reading.soup(smr.table(fitted("ols"), label=label, caption=caption).to_html()).table

    # Quarto 1.9 numbers a table that it may read, if that has such an id and a caption.
    assert element("tbl-main").attrs == {"id": "tbl-main"}
    assert element("tbl-main").caption.contents
    assert element("main")["data-quarto-disable-processing"] == "true"


@pytest.mark.parametrize("engine", ["pdflatex", "lualatex"])
def test_a_quarto_cells_markdown_needs_nothing_in_the_preamble(tmp_path, engine):
    report = smr.report(ols("y ~ I(-x) + I(w**4) + g", simulated()), metrics=list(smr.METRICS))
    (tmp_path / "t.md").write_text(report._repr_markdown_(), encoding="utf-8")
    reading.run("pandoc", "-s", "t.md", "-o", "t.tex", folder=tmp_path)
    pdf, log = compile_latex(tmp_path / "t.tex", engine)
    assert "−0.9" in flat(pdf).replace(" ", "") and "Missing character" not in log
