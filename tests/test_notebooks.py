"""The notebooks run, export, and look right in a real browser."""

import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import nbclient
import nbconvert
import nbformat
import pytest
import reading
from playwright.sync_api import sync_playwright
from zoo import fitted

import smreport as smr

pytestmark = pytest.mark.filterwarnings("default")  # Jupyter's own; a cell's fail the test below
FOLDER = Path(__file__).parents[1] / "notebooks"
SUFFIXES = {".html", ".md", ".tex", ".pdf", ".docx"}


def executed(notebook, folder):
    return nbclient.execute(notebook, cwd=str(folder), timeout=300)


@pytest.mark.parametrize("name", sorted(path.name for path in FOLDER.glob("*.ipynb")))
def test_notebooks_run_quietly_and_show_each_thing_once(name, tmp_path):
    stored = nbformat.read(FOLDER / name, 4)
    assert any(cell.get("outputs") for cell in stored.cells)
    for cell in executed(stored, tmp_path).cells:
        outputs = [o for o in cell.get("outputs", []) if "font cache" not in o.get("text", "")]
        assert [output.output_type for output in outputs] in ([], ["execute_result"]), outputs
        if re.search(r"\.plot\(.*\)$", cell.source):
            assert "image/png" in outputs[0].data
    written = {path.suffix for path in tmp_path.iterdir() if path.is_file()}
    assert written == {"quickstart.ipynb": {".html"}, "subsets.ipynb": {".md"}}.get(name, SUFFIXES)


def one_table():
    table = smr.table([fitted("ols"), fitted("nb2")], stars=True, labels={"single": "$5 to $6"})
    data = {"text/html": table._repr_html_(), "text/latex": table._repr_latex_()}
    cell = nbformat.v4.new_code_cell(outputs=[nbformat.v4.new_output("display_data", data)])
    return nbformat.v4.new_notebook(cells=[cell])


def test_nbconvert_exports_a_proper_table(tmp_path):
    latex, _ = nbconvert.LatexExporter().from_notebook_node(one_table())
    (tmp_path / "n.tex").write_text(latex, encoding="utf-8")
    if not shutil.which("xelatex") or subprocess.call(["kpsewhich", "tcolorbox.sty", "ulem.sty"]):
        pytest.skip("nbconvert's LaTeX packages are not installed")
    reading.run("xelatex", "-interaction=nonstopmode", "-halt-on-error", "n.tex", folder=tmp_path)
    assert r"\toprule" in latex and "12.907" in reading.pdf_pages(tmp_path / "n.pdf")[0]


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page()


POINTS = """column => [...document.querySelectorAll('.smreport tbody tr')].flatMap(row => {
    const text = row.cells[column]?.firstChild, at = text?.data?.search(/\\.\\d/) ?? -1;
    if (at < 0) return [];
    const range = new Range();
    range.setStart(text, at); range.setEnd(text, at + 1);
    return [range.getBoundingClientRect().left];
})"""
STYLE = "(element, name) => getComputedStyle(element)[name]"


def assert_aligned(page):
    for column in (1, 2):
        points = page.evaluate(POINTS, column)
        assert len(points) > 8 and max(points) - min(points) < 1


def test_decimals_line_up_and_the_css_stays_inside(page):
    outside = "<table id=mine><tr><td>1</td></tr></table><p>text</p><h2>title</h2>"
    everything = """nodes => nodes.map(node => getComputedStyle(node)).map(
        style => [...style].map(name => name.includes('origin') || style[name]))"""
    page.set_content(outside)
    before = page.eval_on_selector_all("#mine, #mine td, body > p, body > h2", everything)
    page.set_content(outside + one_table().cells[0].outputs[0].data["text/html"])
    assert page.eval_on_selector_all("#mine, #mine td, body > p, body > h2", everything) == before
    assert_aligned(page)
    assert page.eval_on_selector(".smreport tbody", STYLE, "borderTopStyle") == "solid"


def test_a_wide_table_prints_whole(page, tmp_path):
    page.set_content(smr.table([fitted("ols")] * 15, stars=True).to_html(standalone=True))
    page.pdf(path=tmp_path / "wide.pdf", format="A4", margin={"left": "2cm", "right": "2cm"})
    assert reading.pdf_pages(tmp_path / "wide.pdf")[0].count("203.22") == 15


@pytest.mark.parametrize("theme", ["Light", "Dark"])
def test_jupyterlab_themes(page, tmp_path, theme):
    notebook = one_table()
    settings = tmp_path / "settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True)
    (settings / "themes.jupyterlab-settings").write_text(f'{{"theme": "JupyterLab {theme}"}}')
    (settings / "notification.jupyterlab-settings").write_text(
        '{"fetchNews": "false", "checkForUpdates": false}'
    )
    nbformat.write(notebook, tmp_path / "n.ipynb")
    folders = ("JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR", "JUPYTERLAB_WORKSPACES_DIR")
    environment = os.environ | dict.fromkeys(folders, str(tmp_path / "home"))
    environment["JUPYTERLAB_SETTINGS_DIR"] = str(tmp_path / "settings")
    subprocess.run(
        [sys.executable, "-m", "nbformat.sign", "n.ipynb"],
        cwd=tmp_path,
        env=environment,
        check=True,
    )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port, token = probe.getsockname()[1], secrets.token_hex()
    options = [
        f"--port={port}",
        f"--IdentityProvider.token={token}",
        "--LabApp.extension_manager=readonly",
    ]
    command = [sys.executable, "-m", "jupyterlab", "--ip=127.0.0.1", "--no-browser", "--allow-root"]
    with subprocess.Popen([*command, *options], cwd=tmp_path, env=environment) as server:
        try:
            for _ in range(300):
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            page.goto(f"http://127.0.0.1:{port}/lab/tree/n.ipynb?token={token}")
            page.wait_for_selector(
                f"body[data-jp-theme-name='JupyterLab {theme}']", state="attached"
            )
            page.wait_for_selector(".smreport td", timeout=90_000)
            page.wait_for_selector("#jupyterlab-splash", state="detached")
            page.screenshot(path=tmp_path / "lab.png")
            red = int(re.findall(r"\d+", page.eval_on_selector(".smreport td", STYLE, "color"))[0])
            assert red > 200 if theme == "Dark" else red < 60
            stripes = page.eval_on_selector_all(
                ".smreport tr", "rows => rows.map(r => getComputedStyle(r).backgroundColor)"
            )
            assert set(stripes) == {"rgba(0, 0, 0, 0)"}
            assert "$5 to $6" in page.inner_text(".smreport table")
            assert_aligned(page)
        finally:
            server.terminate()
