"""The graph's screen: its drawing, its outline or flow text, and its problems."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from textual.containers import Container, Vertical
from textual.widget import Widget

from workbench.definitions.problems import Problem
from workbench.display.formatting import count
from workbench.editing import Draft, remove_edge, remove_node
from workbench.errors import WorkbenchError
from workbench.tui.composer.context import TYPING_PAUSE_SECONDS, ComposerContext, copy_of, name_of, node_field
from workbench.tui.composer.definition_form import GraphNaming
from workbench.tui.composer.draft_graph import DraftGraph
from workbench.tui.composer.editor import open_editor
from workbench.tui.composer.entry import TextBox
from workbench.tui.composer.graph_forms import EdgeForm, NodeForm
from workbench.tui.composer.keys import key_name
from workbench.tui.composer.menu import Callback, run_callback
from workbench.tui.composer.outline import GraphPart, Outline, parts_in, parts_of
from workbench.tui.composer.screen import ComposerScreen, Frame
from workbench.tui.composer.specs import naming_specs
from workbench.tui.composer.trial import Subject, Trial
from workbench.tui.render.blocks import Block, line, note, plain
from workbench.tui.state.levels import BoxStatus
from workbench.tui.text import DIM, KEY, Part, glyph
from workbench.tui.widgets.document import Document
from workbench.tui.widgets.drawing import Drawing

_WHILE_TYPING = ("save", "back", "next_field", "previous_field")

OpenFile = Callable[[Path, str | None], Awaitable[None]]
"""Opens a definition's file in the screen that fits it, with a node selected if one is given."""


class GraphScreen(ComposerScreen):
    """The screen that edits a graph. A graph that is written as flow text shows that text in place of an outline."""

    def __init__(self, context: ComposerContext, draft: Draft, node: str | None, open_file: OpenFile) -> None:
        super().__init__(context)
        self._draft = draft
        self._open_file = open_file
        self._graph = DraftGraph(context, draft)
        self._part = GraphPart(node) if node else None
        self._problems: list[Problem] = []
        self._outline = Outline(self._graph, self._select)
        self._flow: TextBox | None = None
        self._flow_taken = ""  # The flow text as it last went into the draft, or came from it.
        if self._graph.flow is None:
            self._list_frame = Frame(self._outline, id="outline", is_current=True)
        else:
            self._flow = TextBox(self._graph.flow)
            self._flow_taken = self._flow.text
            self._list_frame = Frame(self._flow, id="flow", is_current=True)
        self._drawing = Drawing(lambda box: self._select(GraphPart(box)))
        self._drawing.can_focus = self._flow is not None
        self._canvas = Frame(self._drawing, id="canvas", title="Graph")
        self._faults = Document()
        self._faults.can_focus = False
        self._faults_frame = Frame(self._faults, id="faults", title="Check")

    @property
    def heading(self) -> list[str]:
        """The title names the graph and its file."""
        return [name_of(self._draft), "graph", self.context.relative_path(self._draft.path)]

    @property
    def is_changed(self) -> bool:
        """Whether the draft or the flow text has unsaved changes."""
        return self._draft.changed or bool(self._flow and self._flow.text != self._flow_taken)

    @property
    def is_typing(self) -> bool:
        """Whether the focus is in the flow text."""
        return self._flow is not None and self.focused is self._flow

    def body(self) -> Widget:
        """Put the drawing beside the outline and the problems."""
        side = Vertical(self._list_frame, self._faults_frame, id="side")
        return Container(self._canvas, side)

    def hints(self) -> dict[str, str]:
        """Name the keys that are of use with the current focus and selection."""
        if self.is_typing:
            return {"save": "", "next_field": "go to the drawing"}
        if self._part is None:
            return {"add_node": "add a node", "graph_settings": "describe"}
        first = {"next_field": "flow"} if self._flow else {"add_node": "", "connect": ""}
        rest = ("save", "remove", "try_node", "undo", "try_graph", "open_definition")
        return first | {"open": "edit"} | dict.fromkeys(rest, "") | {"edit": "editor"}

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Leave most keys to the flow text while it has the focus."""
        is_for_text = action == "act" and self.is_typing and parameters[0] not in _WHILE_TYPING
        return super().check_action(action, parameters) and not is_for_text

    async def catch_up(self) -> None:
        """Wait for pending keys to reach the flow text, and write it into the draft."""
        if self._flow:
            await self._flow.catch_up()
            self._take_flow()

    def on_mount(self) -> None:
        """Focus the outline or the flow text, and draw the graph."""
        self.set_focus(self._flow or self._outline)
        self._changed()

    def on_screen_resume(self) -> None:
        """Check the graph again, as another screen may have saved an agent that it runs."""
        self._changed()

    def on_resize(self) -> None:
        """Fit the drawing to its frame."""
        self.call_after_refresh(lambda: self._select(self._part))

    def on_descendant_focus(self) -> None:
        """Highlight the frame that has the focus."""
        self._canvas.set_class(self.focused is self._drawing, "-current")
        self._list_frame.set_class(self.focused is not self._drawing, "-current")
        self.sync_bars()

    def on_text_area_changed(self) -> None:
        """Check the flow text once typing pauses."""
        self.sync_bars()
        self.in_background(partial(self._check, TYPING_PAUSE_SECONDS))

    def do_next_field(self) -> None:
        """Move the focus between the flow text and the drawing."""
        if self.is_typing:
            self.set_focus(self._drawing)
        elif self._flow:
            self.set_focus(self._flow)

    do_previous_field = do_next_field

    def do_up(self) -> None:
        """Select the previous node or edge."""
        self._move_selection(-1)

    def do_down(self) -> None:
        """Select the next node or edge."""
        self._move_selection(1)

    def do_top(self) -> None:
        """Select the first node."""
        self._move_selection(-len(parts_in(self._graph)))

    def do_bottom(self) -> None:
        """Select the last node or edge."""
        self._move_selection(len(parts_in(self._graph)))

    def do_left(self) -> None:
        """Select the node to the left in the drawing."""
        self._drawing.move_across(-1)

    def do_right(self) -> None:
        """Select the node to the right in the drawing."""
        self._drawing.move_across(1)

    def do_page_up(self) -> None:
        """Scroll the problems up by a page."""
        self._faults.move(-self._faults.page)

    def do_page_down(self) -> None:
        """Scroll the problems down by a page."""
        self._faults.move(self._faults.page)

    async def do_add_node(self) -> None:
        """Open the form for a new node."""
        await self.app.push_screen(NodeForm(self.context, self._draft, None, self._changed))

    async def do_connect(self) -> None:
        """Open the form for a new edge from the selected node, or go to the flow text if there is one."""
        if self._flow:
            self.set_focus(self._flow)
            self.notify("This graph is written as text. Add a line such as: a -> b")
        else:
            await self.app.push_screen(
                EdgeForm(self.context, self._draft, GraphPart(self._selected.node), self._changed)
            )

    async def do_open(self) -> None:
        """Open the form of the selected node or edge, or of a new node if the graph is empty."""
        if self._part is None:
            await self.do_add_node()
        elif self._part.edge is None:
            await self.app.push_screen(NodeForm(self.context, self._draft, self._part.node, self._changed))
        else:
            await self.app.push_screen(EdgeForm(self.context, self._draft, self._part, self._changed))

    def do_remove(self) -> None:
        """Remove the selected node or edge."""
        node, edge = self._selected
        if edge is None:
            remove_node(self._draft, node)
        else:
            remove_edge(self._draft, edge)
        self._changed(GraphPart(node))

    def do_undo(self) -> None:
        """Take back the last change."""
        if not self._draft.undo():
            raise WorkbenchError("There is nothing to undo.")
        self._changed()

    async def do_graph_settings(self) -> None:
        """Open the form for the graph's name and description."""
        await self.app.push_screen(GraphNaming(self.context, "graph", naming_specs(), self._draft, lambda _: None))

    async def do_open_definition(self) -> None:
        """Open the agent or tool that the selected node runs."""
        path, _line = self.context.catalog.locate(self._target())
        await self._open_file(path, None)

    async def do_try_node(self) -> None:
        """Try the selected node alone."""
        target = self._target()
        node = self._graph.nodes[self._selected.node]
        concurrency = None if node.over is None else node.concurrency
        await self.app.push_screen(Trial(self.context, Subject(target, name_of(self._draft), node.id, concurrency)))

    async def do_try_graph(self) -> None:
        """Save the graph, and then try all of it."""
        await self.save(lambda: self.app.push_screen(Trial(self.context, Subject(name_of(self._draft)))))

    async def do_edit(self) -> None:
        """Open the file in the user's editor, after asking about unsaved changes."""
        await self.after_saving(self._edit_outside, "Edit without saving")

    async def do_save(self) -> None:
        """Save the graph, and stay on this screen."""
        await self.save(lambda: None)

    async def save(self, then: Callback) -> None:
        """Save the graph and call `then`. If it has errors, select the first and raise WorkbenchError."""

        async def saved() -> None:
            self.context.follow(self._draft)
            self.sync_bars()
            await run_callback(self.app, then)

        await self._check()
        if errors := self._errors:
            self._select(next(iter(self._faulty), self._part))
            raise WorkbenchError(f"Not saved, as it has {count(len(errors), 'error')}. {errors[0].message}")
        if self._draft.changed or self._draft.is_stale:
            await self.context.save(self._draft, saved)
        else:
            await run_callback(self.app, then)

    @property
    def _selected(self) -> GraphPart:
        if self._part is None:
            raise WorkbenchError("The graph has no nodes yet. Add one first.")
        return self._part

    @property
    def _errors(self) -> list[Problem]:
        return [problem for problem in self._problems if problem.severity == "error"]

    @property
    def _faulty(self) -> list[GraphPart]:
        return parts_of((error for error in self._errors if error.file == str(self._draft.path)), self._graph)

    def _target(self) -> str:
        node = self._graph.nodes.get(self._selected.node)
        if node is None or node.target is None:
            raise WorkbenchError(f"{self._selected.node} runs no agent or tool. Select a node that does.")
        return node.target

    def _move_selection(self, by: int) -> None:
        if self._flow:
            self._drawing.move(by)
        else:
            self._outline.move(by)

    async def _edit_outside(self) -> None:
        path = self._draft.path
        if not path.exists():
            raise WorkbenchError("The graph has no file yet. Save it first.")
        part = self._part or GraphPart("")
        open_editor(self.app, path, self._saved_line(part))
        self.close()
        await self.context.reload()
        await self._open_file(path, part.node)

    def _saved_line(self, part: GraphPart) -> int:
        """Return the line of a node or edge in the saved file."""
        name = name_of(self._draft)
        if name not in self.context.catalog.files:
            return 1
        field = f"graph.edges.{part.edge}"
        if part.edge is None:
            field = node_field(self.context, name, part.node)
        _path, line_number = self.context.catalog.locate(name, field)
        return line_number

    def _take_flow(self) -> None:
        """Write the flow text into the draft, if it has changed."""
        if self._flow and (text := self._flow.text) != self._flow_taken:
            self._draft.set(("graph", "flow"), text.rstrip("\n") + "\n")
            self._flow_taken = text
            self._graph = DraftGraph(self.context, self._draft)
            self._select(self._part)

    def _changed(self, part: GraphPart | None = None) -> None:
        """Show the draft as it is now, and check it in the background."""
        before = self._graph
        self._graph = DraftGraph(self.context, self._draft)
        if before.written != self._graph.written:
            self._problems = []
        if self._flow and before.flow != self._graph.flow:
            self._flow.show(self._graph.flow or "")
            self._flow_taken = self._flow.text
        self._select(part or self._part)
        self.in_background(self._check)

    async def _check(self, pause: float = 0) -> None:
        await asyncio.sleep(pause)
        try:
            self._take_flow()
            self._problems = await self.context.problems(copy_of(self._draft))
        except WorkbenchError as error:
            self._problems = [Problem("error", str(self._draft.path), None, None, str(error))]
        self._select(self._part)
        self._faults.show(self._problem_page())

    def _select(self, wanted: GraphPart | None) -> None:
        """Select a node or edge, and redraw everything that shows the selection."""
        graph = self._graph
        faulty = self._faulty
        self._part = self._nearest_selectable(wanted)
        node, edge = self._part or (None, None)
        marks = {part.node: BoxStatus("failed") for part in faulty}
        selected_box = node if edge is None else None
        self._drawing.show(graph.layout_in(self._drawing.size), marks, graph.highlight(edge), selected_box, node)
        self._drawing.set_notice(self._notice())
        self._outline.present(graph, self._part, faulty)
        self._list_frame.retitle(self._list_title())
        self.sync_bars()

    def _nearest_selectable(self, wanted: GraphPart | None) -> GraphPart | None:
        """Return `wanted` if it is still there, or else its node, or else the first node."""
        selectable = [GraphPart(node) for node in self._graph.nodes]
        if not self._flow:  # The edges of a flow are changed only in its text.
            selectable += parts_in(self._graph)
        if wanted in selectable:
            return wanted
        if wanted and GraphPart(wanted.node) in selectable:
            return GraphPart(wanted.node)
        return next(iter(selectable), None)

    def _notice(self) -> list[Block]:
        """Say why there is no drawing, if there is none."""
        if self._graph.nodes or self._flow:
            return []
        if self._graph.written.get("nodes"):
            return [note("This cannot be drawn until its errors are mended.")]
        key = key_name("add_node", self.context.remapped)
        return [line(Part("No nodes yet. Press ", DIM), Part(key, KEY), Part(" to add the first.", DIM))]

    def _list_title(self) -> str:
        if self._flow:
            return "Flow"
        if self._graph.is_in_list_order and self._graph.edges:
            return "Nodes · run in list order"
        return "Nodes and edges"

    def _problem_page(self) -> list[Block]:
        if not (self._graph.nodes or self._graph.written.get("nodes") or self._flow):
            return [note("Nothing to check yet.")]
        blocks = []
        for problem in sorted(self._problems, key=lambda problem: problem.severity):
            mark = glyph("failed") if problem.severity == "error" else Part("! ", "yellow")
            blocks += plain(self._location(problem) + problem.message, lead=(mark,))
        return blocks or [line(glyph("done"), Part("No problems.", DIM))]

    def _location(self, problem: Problem) -> str:
        """Return what goes before a problem's message: the other file, the node or the edge that it is about."""
        if problem.file != str(self._draft.path):
            return f"{self.context.relative_path(problem.file)}: "
        parts = parts_of([problem], self._graph)
        if not parts:
            return ""
        node, edge = parts[0]
        if edge is None:
            return f"{node}: "
        return f"{node} → {self._graph.edges[edge].to}: "
