"""Every tool of the workspace, and who uses it."""

from dataclasses import replace

from textual.containers import Container
from textual.widget import Widget

from workbench.definitions.catalog import Entry
from workbench.display.formatting import count
from workbench.editing import users_of
from workbench.tui.composer import creating, opening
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
_NAME_CELLS = 26


class ToolsScreen(ComposerScreen):
    """The screen that lists the tools, beside the definition and the users of the selected one."""

    def __init__(self, context: ComposerContext) -> None:
        super().__init__(context)
        self._rows = Rows(self._draw, self._select)
        self._page = Document()
        self._page.can_focus = False
        self._about = Frame(self._page, id="tool")
        self._catalog = context.catalog
        self._snapshot = context.session.snapshot
        self._read()

    @property
    def heading(self) -> list[str]:
        """The title counts the workspace's own tools and the built-in ones."""
        own = sum(tool.file is not None for tool in self._tools)
        return ["Tools", f"{own} of your own", f"{len(self._tools) - own} built in"]

    def body(self) -> Widget:
        """Put the list beside the selected tool's page."""
        return Container(Frame(self._rows, id="tools", title="Tools, and who uses them", is_current=True), self._about)

    def hints(self) -> dict[str, str]:
        """Name the keys that apply to the selected tool."""
        enter = "give it settings" if self._is_implementation(self._tool) else "change"
        hints = {"open": enter, "new": "new tool", "try_node": ""}
        if self._tool.file:
            hints["edit"] = ""
        return hints

    def on_mount(self) -> None:
        """Select the first tool, and start to look for changed files."""
        self.set_focus(self._rows)
        self._select(0)
        self.set_interval(_LOOK_SECONDS, self._look)

    def on_screen_resume(self) -> None:
        """List the tools again, as another screen may have saved one."""
        self._follow()

    def do_up(self) -> None:
        """Select the previous tool."""
        self._rows.move(-1)

    def do_down(self) -> None:
        """Select the next tool."""
        self._rows.move(1)

    def do_top(self) -> None:
        """Select the first tool."""
        self._select(0)

    def do_bottom(self) -> None:
        """Select the last tool."""
        self._select(len(self._tools) - 1)

    def do_page_up(self) -> None:
        """Scroll the tool's page up."""
        self._page.move(-self._page.page)

    def do_page_down(self) -> None:
        """Scroll the tool's page down."""
        self._page.move(self._page.page)

    async def do_open(self) -> None:
        """Open the selected tool's definition, or start one for a built-in or Python tool."""
        if self._is_implementation(self._tool):
            await creating.define_tool(self.context, self._tool.name, done=lambda made: self._follow(name_of(made)))
        else:
            await opening.compose(self.context, self._tool.name)

    async def do_new(self) -> None:
        """Start a new tool definition."""
        await creating.new_tool(self.context, done=lambda made: self._follow(name_of(made)))

    async def do_try_node(self) -> None:
        """Try the selected tool alone."""
        await self.app.push_screen(Trial(self.context, Subject(self._tool.name)))

    def do_edit(self) -> None:
        """Open the selected tool's file in the user's editor."""
        open_editor(self.app, *self._catalog.locate(self._tool.name))

    @property
    def _tool(self) -> Entry:
        return self._tools[self._rows.cursor or 0]

    def _read(self) -> None:
        self._catalog = self.context.catalog
        tools = [entry for entry in self._catalog.entries() if entry.kind == "tool"]
        self._tools = sorted(tools, key=lambda entry: entry.file is None)
        self._users = users_of(self._catalog)

    async def _look(self) -> None:
        """Read the workspace again if the panes, which watch its files, have seen a change."""
        if self._snapshot is not self.context.session.snapshot:
            await self.context.reload()
            self._snapshot = self.context.session.snapshot
            self._follow()

    def _follow(self, name: str | None = None) -> None:
        """Bring the list up to date with the catalog, and select the tool `name` or keep the selection."""
        if name or self._catalog is not self.context.catalog:
            name = name or self._tool.name
            self._read()
            self._select(next((number for number, tool in enumerate(self._tools) if tool.name == name), 0))

    def _select(self, number: int) -> None:
        self._rows.show(len(self._tools), number)
        entry = self._tool
        near = self.context.relative_path
        users = ", ".join(self._users[entry.name])
        lead = (Part("Used by ", HEADING),)
        blocks = plain(users, lead=lead) if users else plain("nothing yet", DIM, lead=lead)
        if entry.file:
            blocks.append(line(Part("File    ", HEADING), Part(near(entry.file))))
        if problems := [replace(each, file=near(each.file)) for each in self._catalog.problems(entry.name)]:
            blocks += [BLANK, *problem_blocks(problems)]
        about = [note(entry.description)]
        if tool := self._catalog.tools.get(entry.name):
            config = {key: value for key, value in tool.config.items() if value is not None}
            about = definition_page(tool.model_copy(update={"config": config}))
        self._page.show([*blocks, BLANK, *about], entry.name)
        self._about.retitle(entry.name)
        self.sync_bars()

    def _is_implementation(self, entry: Entry) -> bool:
        """Whether the tool is a built-in or a Python function, and so has no definition file to open."""
        return self._kind(entry) in ("built-in", "python")

    def _kind(self, entry: Entry) -> str:
        if entry.file is None:
            return "built-in"
        if entry.file.suffix == ".py":
            return "python"
        tool = self._catalog.tools.get(entry.name)
        return tool.implementation if tool else ""

    def _draw(self, number: int, width: int) -> list[Part]:
        entry = self._tools[number]
        users = self._users[entry.name]
        used = _usage(entry, users)
        left = [Part(entry.name, "" if entry.file else DIM)]
        if entry.errors and entry.file:
            left.insert(0, glyph("failed"))
        right = spread([Part(used, "cyan" if users else DIM)], [], min(len(used), width - width_of(left) - 2))
        kind = Part(" " * max(2, _NAME_CELLS - width_of(left)) + self._kind(entry), DIM)
        if width_of([*left, kind, *right]) < width:  # The name comes first, then who uses it, then its kind.
            left.append(kind)
        return spread(left, right, width)


def _usage(tool: Entry, users: list[str]) -> str:
    if len(users) == 1:
        return users[0]
    if users:
        return count(len(users), "user")
    return "unused" if tool.file else ""
