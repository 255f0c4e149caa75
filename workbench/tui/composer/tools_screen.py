"""Every tool of the workspace, and who uses it."""

from dataclasses import replace

from textual.containers import Container
from textual.widget import Widget

from workbench.definitions.catalog import Entry
from workbench.display.formatting import count
from workbench.editing import users_of
from workbench.tui.composer import opening
from workbench.tui.composer.context import ComposerContext, name_of
from workbench.tui.composer.editor import open_editor
from workbench.tui.composer.screen import ComposerScreen, Frame
from workbench.tui.composer.trial import Subject, Trial
from workbench.tui.render.blocks import BLANK, line, note, plain
from workbench.tui.render.definition import definition_page, problem_blocks
from workbench.tui.text import DIM, HEADING, Part, glyph, spread, width_of
from workbench.tui.widgets.document import Document
from workbench.tui.widgets.rows import Rows

_LOOK_SECONDS = 0.5
_NAME_CELLS = 20


class ToolsScreen(ComposerScreen):
    def __init__(self, shop: ComposerContext) -> None:
        super().__init__(shop)
        self._rows, self._page = Rows(self._draw, self._select), Document()
        self._page.can_focus = False
        self._about = Frame(self._page, id="tool")
        self._catalog, self._snapshot = shop.catalog, shop.session.snapshot
        self._read()

    @property
    def heading(self) -> list[str]:
        own = sum(tool.file is not None for tool in self._tools)
        return ["Tools", f"{own} of your own", f"{len(self._tools) - own} built in"]

    def body(self) -> Widget:
        return Container(Frame(self._rows, id="tools", title="Tools, and who uses them", is_current=True), self._about)

    def hints(self) -> dict[str, str]:
        enter = "change" if self._kind(self._tool) not in ("built-in", "python") else "give it settings"
        return {"open": enter, "new": "new tool", "try_node": ""} | ({"edit": ""} if self._tool.file else {})

    def on_mount(self) -> None:
        self.set_focus(self._rows)
        self._select(0)
        self.set_interval(_LOOK_SECONDS, self._look)

    def on_screen_resume(self) -> None:
        self._follow()

    def do_up(self) -> None:
        self._rows.move(-1)

    def do_down(self) -> None:
        self._rows.move(1)

    def do_page_up(self) -> None:
        self._page.move(-self._page.page)

    def do_page_down(self) -> None:
        self._page.move(self._page.page)

    async def do_open(self) -> None:
        if self._kind(self._tool) in ("built-in", "python"):
            await opening.define_tool(self.shop, self._tool.name, done=lambda made: self._follow(name_of(made)))
        else:
            await opening.compose(self.shop, self._tool.name)

    async def do_new(self) -> None:
        await opening.new_tool(self.shop, done=lambda made: self._follow(name_of(made)))

    async def do_try_node(self) -> None:
        await self.app.push_screen(Trial(self.shop, Subject(self._tool.name)))

    def do_edit(self) -> None:
        open_editor(self.app, *self._catalog.locate(self._tool.name))

    @property
    def _tool(self) -> Entry:
        return self._tools[self._rows.cursor or 0]

    def _read(self) -> None:
        self._catalog = catalog = self.shop.catalog
        self._tools = sorted((e for e in catalog.entries() if e.kind == "tool"), key=lambda entry: entry.file is None)
        self._users = users_of(catalog)

    async def _look(self) -> None:
        """The panes' watch on the files tells when to read them again."""
        if self._snapshot is not self.shop.session.snapshot:
            await self.shop.reload()
            self._snapshot = self.shop.session.snapshot
            self._follow()

    def _follow(self, name: str | None = None) -> None:
        if name or self._catalog is not self.shop.catalog:
            name = name or self._tool.name
            self._read()
            self._select(next((number for number, tool in enumerate(self._tools) if tool.name == name), 0))

    def _select(self, number: int) -> None:
        self._rows.show(len(self._tools), number)
        entry, near = self._tool, self.shop.near
        users = ", ".join(self._users[entry.name])
        blocks = plain(users or "nothing yet", "" if users else DIM, lead=(Part("Used by ", HEADING),))
        blocks += [line(Part("File    ", HEADING), Part(near(entry.file)))] if entry.file else []
        if problems := [replace(each, file=near(each.file)) for each in self._catalog.problems(entry.name)]:
            blocks += [BLANK, *problem_blocks(problems)]
        about = [note(entry.description)]
        if tool := self._catalog.tools.get(entry.name):
            config = {key: value for key, value in tool.config.items() if value is not None}
            about = definition_page(tool.model_copy(update={"config": config}))
        self._page.show([*blocks, BLANK, *about], entry.name)
        self._about.retitle(entry.name)
        self.sync_bars()

    def _kind(self, entry: Entry) -> str:
        if entry.file is None or entry.file.suffix == ".py":
            return "python" if entry.file else "built-in"
        tool = self._catalog.tools.get(entry.name)
        return tool.implementation if tool else ""

    def _draw(self, number: int, width: int) -> list[Part]:
        entry = self._tools[number]
        users = self._users[entry.name]
        used = users[0] if len(users) == 1 else count(len(users), "user") if users else "unused" * bool(entry.file)
        left = [*[glyph("failed")] * bool(entry.errors and entry.file), Part(entry.name, "" if entry.file else DIM)]
        right = spread([Part(used, "cyan" if users else DIM)], [], min(len(used), width // 2))
        gap = " " * max(2, _NAME_CELLS - width_of(left))
        return spread([*left, Part(gap + self._kind(entry), DIM)], right, width)
