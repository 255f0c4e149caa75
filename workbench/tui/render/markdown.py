"""Rich's Markdown, adapted to what models write. It is slow to import, so it is imported on first use."""

from collections.abc import Iterator
from typing import ClassVar

from markdown_it import MarkdownIt
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown, MarkdownElement, TableElement
from rich.padding import Padding
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text
from rich.theme import Theme

# With HTML on, text such as List<int> would vanish.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).disable("image")
_COLUMN_MARGIN = 3
_STYLES = Theme(
    {f"markdown.h{level}": "bold" for level in range(2, 7)}
    | {"markdown.h1": "bold underline", "markdown.code": "cyan", "markdown.block_quote": "italic"}
    | {"markdown.item.bullet": "blue", "markdown.item.number": "blue", "markdown.link_url": "bright_black"}
)


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        self.text.justify = "default"
        yield self.text


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Padding(Syntax(str(self.text).rstrip(), self.lexer_name, theme="ansi_dark", word_wrap=True), (0, 0, 0, 2))


class _Table(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            assert isinstance(table, Table)
            table.show_edge = False
            columns = [[_text(cell) for cell in (column.header, *column.cells)] for column in table.columns]
            widths = _widths(columns, options.max_width - _COLUMN_MARGIN * len(columns))
            if widths is None:
                yield from _as_records(columns)
                continue
            for column, width in zip(table.columns, widths, strict=True):
                column.width = width
                column.overflow = "fold"  # an ellipsis would hide the very figures that a table is for
            yield table


def _text(cell: RenderableType) -> Text:
    return cell if isinstance(cell, Text) else Text(str(cell))


def _widths(columns: list[list[Text]], room: int) -> list[int] | None:
    """Share the room so that each column holds its longest word. Returns None if there is too little for that."""
    widths = [max((cell_len(word) for cell in cells for word in cell.plain.split()), default=1) for cells in columns]
    wanted = [max(cell.cell_len for cell in cells) for cells in columns]
    if sum(widths) > room:
        return None
    for _ in range(room - sum(widths)):
        if short := [number for number, width in enumerate(widths) if width < wanted[number]]:
            widths[min(short, key=widths.__getitem__)] += 1
    return widths


def _as_records(columns: list[list[Text]]) -> Iterator[Text]:
    """Write a table that is too wide as a paragraph for each row, with a line for each cell."""
    headers, *rows = zip(*columns, strict=True)
    if not rows:
        yield from headers
    for number, row in enumerate(rows):
        if number:
            yield Text()
        for header, cell in zip(headers, row, strict=True):
            yield Text.assemble((f"{header.plain}: ", "bold"), cell)


class Prose(Markdown):
    """This renders Markdown without HTML, images or links, and keeps its line breaks."""

    elements: ClassVar[dict[str, type[MarkdownElement]]] = Markdown.elements | {
        "heading_open": _Heading,
        "table_open": _Table,
        "fence": _Code,
        "code_block": _Code,
    }

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False)
        self.parsed = _PARSER.parse(text)
        # Markdown would join the lines of a paragraph, but a model means its line breaks.
        for token in (child for parent in self.parsed for child in parent.children or ()):
            if token.type == "softbreak":
                token.type = "hardbreak"

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        with console.use_theme(_STYLES):
            yield from super().__rich_console__(console, options)
