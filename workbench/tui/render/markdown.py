"""Rich's Markdown, adapted to what models write. It is slow to import, so it is imported on first use."""

from typing import ClassVar

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown, MarkdownElement, TableElement
from rich.padding import Padding
from rich.syntax import Syntax
from rich.table import Table
from rich.theme import Theme

# With HTML on, text such as List<int> would vanish.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).disable("image")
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
            for column in table.columns:
                column.overflow = "fold"  # an ellipsis would hide the very figures that a table is for
            yield table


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
