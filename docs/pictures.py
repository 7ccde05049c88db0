"""Redraws the manual's pictures from its own code. It needs the test extra, and pdftoppm."""

import contextlib
import re
import subprocess
import tempfile
from pathlib import Path

from PIL import Image, ImageOps

DOCS = Path(__file__).resolve().parent
MARGIN, MOST_PAGES = 18, 3


def run_examples(page):
    scope = {}
    for code in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.S):
        exec(code, scope)
    return scope


def picture(pdf):
    """Its first pages side by side, without their margins or numbers."""
    subprocess.run(["pdftoppm", "-png", "-r", "130", pdf, pdf.stem], check=True)
    pages = []
    for file in sorted(Path().glob(f"{pdf.stem}-*.png"))[:MOST_PAGES]:
        page = Image.open(file).convert("RGB")
        page = page.crop((0, 0, page.width, int(0.93 * page.height)))
        pages.append(ImageOps.expand(page.crop(ImageOps.invert(page).getbbox()), MARGIN, "white"))
    size = sum(page.width for page in pages), max(page.height for page in pages)
    sheet, left = Image.new("RGB", size, "white"), 0
    for page in pages:
        sheet.paste(page, (left, 0))
        left += page.width
    return sheet.quantize(64)


with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    run_examples(DOCS / "guide.md")
    readme = run_examples(DOCS.parent / "README.md")
    readme["smr"].table(readme["models"]).save("readme.pdf")
    for pdf in Path().glob("*.pdf"):
        picture(pdf).save(DOCS / "pictures" / f"{pdf.stem}.png", optimize=True)
