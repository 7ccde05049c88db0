"""A table as the cells of a Markdown pipe table, padded to line up in the source."""

from smreport.document.parts import Row, TablePart
from smreport.render.escaping import escaper
from smreport.render.measures import columns_of
from smreport.render.reshape import unmerged

_NARROWEST = 4  # a colon and three dashes


def _row_texts(row: Row) -> list[str]:
    escape = escaper("md")
    texts = []
    for cell in row.cells:
        text = escape(cell.text).strip()
        if cell.strong:
            text = f"**{text}**"
        elif row.heading and text and "*" not in text:
            text = f"*{text}*"
        texts.append(text + escape(cell.mark))
    if row.indent:
        texts[0] = "&emsp;" + texts[0]
    return texts


def pipe_grid(table: TablePart) -> tuple[list[list[str]], list[str]]:
    """Return the rows of cells, and the rule that goes under the header."""
    grid = [_row_texts(row) for row in unmerged(table)]
    rule = []
    for column in range(table.width):
        is_prose = table.is_prose(column)
        width = max(_NARROWEST, *(columns_of(texts[column]) for texts in grid))
        for texts in grid:
            text = texts[column]
            padding = " " * (width - columns_of(text))
            texts[column] = text + padding if is_prose else padding + text
        dashes = "-" * (width - 1)
        rule.append(f":{dashes}" if is_prose else f"{dashes}:")
    return grid, rule
