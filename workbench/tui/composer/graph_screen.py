"""The graph's screen: its drawing, its outline or flow text, and its problems."""

import asyncio
from functools import partial

from textual.containers import Container, Vertical
from textual.widget import Widget

from workbench.definitions.problems import Problem
from workbench.display.formatting import count
from workbench.editing import Draft, remove_edge, remove_node
from workbench.errors import WorkbenchError
from workbench.tui.composer import opening
from workbench.tui.composer.context import TYPING_PAUSE_SECONDS, ComposerContext, name_of, scratch
from workbench.tui.composer.definition_form import GraphNaming
from workbench.tui.composer.draft_graph import DraftGraph
from workbench.tui.composer.editor import open_editor
from workbench.tui.composer.entry import TextBox
from workbench.tui.composer.graph_forms import EdgeForm, NodeForm
from workbench.tui.composer.keys import key_name
from workbench.tui.composer.menu import Step, take
from workbench.tui.composer.outline import Outline, Place, places_in, places_of
from workbench.tui.composer.screen import ComposerScreen, Frame
from workbench.tui.composer.specs import naming_specs
from workbench.tui.composer.trial import Subject, Trial
from workbench.tui.render.blocks import Block, line, note, plain
from workbench.tui.state.levels import Standing
from workbench.tui.text import DIM, KEY, Part, glyph
from workbench.tui.widgets.document import Document
from workbench.tui.widgets.drawing import Drawing

_WHILE_TYPING = ("save", "back", "next_field", "previous_field")


class GraphScreen(ComposerScreen):
    def __init__(self, shop: ComposerContext, draft: Draft, node: str | None = None) -> None:
        super().__init__(shop)
        self._draft, self._wiring = draft, DraftGraph(shop, draft)
        self._place = Place(node) if node else None
        self._problems: list[Problem] = []
        self._drawing, self._faults = Drawing(lambda box: self._select(Place(box))), Document()
        self._outline = Outline(self._wiring, self._select)
        self._flow = None if self._wiring.flow is None else TextBox(self._wiring.flow)
        self._flow_taken = self._flow.text if self._flow else ""
        self._list_frame = Frame(self._flow or self._outline, id="flow" if self._flow else "outline", is_current=True)
        self._canvas = Frame(self._drawing, id="canvas", title="Graph")
        self._faults_frame = Frame(self._faults, id="faults", title="Check")
        self._faults.can_focus, self._drawing.can_focus = False, bool(self._flow)

    @property
    def heading(self) -> list[str]:
        return [name_of(self._draft), "graph", self.shop.near(self._draft.path)]

    @property
    def is_changed(self) -> bool:
        return self._draft.changed or bool(self._flow and self._flow.text != self._flow_taken)

    @property
    def is_typing(self) -> bool:
        return self._flow is not None and self.focused is self._flow

    def body(self) -> Widget:
        side = Vertical(self._list_frame, self._faults_frame, id="side")
        return Container(self._canvas, side)

    def hints(self) -> dict[str, str]:
        if self.is_typing:
            return {"save": "", "next_field": "go to the drawing"}
        if self._place is None:
            return {"add_node": "add a node", "graph_settings": "describe"}
        first = {"next_field": "flow"} if self._flow else dict.fromkeys(("add_node", "connect"), "")
        rest = ("save", "remove", "try_node", "undo", "try_graph", "open_definition")
        return first | {"open": "edit"} | dict.fromkeys(rest, "") | {"edit": "editor"}

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_for_text = action == "act" and self.is_typing and parameters[0] not in _WHILE_TYPING
        return super().check_action(action, parameters) and not is_for_text

    async def catch_up(self) -> None:
        if self._flow:
            await self._flow.catch_up()
            self._take_flow()

    def on_mount(self) -> None:
        self.set_focus(self._flow or self._outline)
        self._changed()

    def on_screen_resume(self) -> None:
        """Another screen may have saved an agent that this graph runs."""
        self._changed()

    def on_descendant_focus(self) -> None:
        self._canvas.set_class(self.focused is self._drawing, "-current")
        self._list_frame.set_class(self.focused is not self._drawing, "-current")
        self.sync_bars()

    def on_text_area_changed(self) -> None:
        self.sync_bars()
        self.in_background(partial(self._check, TYPING_PAUSE_SECONDS))

    def do_next_field(self) -> None:
        if self._flow:
            self.set_focus(self._drawing if self.is_typing else self._flow)

    do_previous_field = do_next_field

    def do_up(self) -> None:
        (self._drawing if self._flow else self._outline).move(-1)

    def do_down(self) -> None:
        (self._drawing if self._flow else self._outline).move(1)

    def do_left(self) -> None:
        self._drawing.move_across(-1)

    def do_right(self) -> None:
        self._drawing.move_across(1)

    def do_page_up(self) -> None:
        self._faults.move(-self._faults.page)

    def do_page_down(self) -> None:
        self._faults.move(self._faults.page)

    async def do_add_node(self) -> None:
        await self.app.push_screen(NodeForm(self.shop, self._draft, None, self._changed))

    async def do_connect(self) -> None:
        if self._flow:
            self.set_focus(self._flow)
            self.notify("This graph is written as text. Add a line such as: a -> b")
        else:
            await self.app.push_screen(EdgeForm(self.shop, self._draft, Place(self._selected.node), self._changed))

    async def do_open(self) -> None:
        if self._place is None:
            await self.do_add_node()
        elif self._place.edge is None:
            await self.app.push_screen(NodeForm(self.shop, self._draft, self._place.node, self._changed))
        else:
            await self.app.push_screen(EdgeForm(self.shop, self._draft, self._place, self._changed))

    def do_remove(self) -> None:
        node, edge = self._selected
        remove_node(self._draft, node) if edge is None else remove_edge(self._draft, edge)
        self._changed(Place(node))

    def do_undo(self) -> None:
        if not self._draft.undo():
            raise WorkbenchError("There is nothing to undo.")
        self._changed()

    async def do_graph_settings(self) -> None:
        await self.app.push_screen(GraphNaming(self.shop, "graph", naming_specs(), self._draft, lambda _: None))

    async def do_open_definition(self) -> None:
        await opening.compose(self.shop, self._target())

    async def do_try_node(self) -> None:
        target, node = self._target(), self._wiring.nodes[self._selected.node]
        concurrency = None if node.over is None else node.concurrency
        await self.app.push_screen(Trial(self.shop, Subject(target, name_of(self._draft), node.id, concurrency)))

    async def do_try_graph(self) -> None:
        await self.save(lambda: self.app.push_screen(Trial(self.shop, Subject(name_of(self._draft)))))

    async def do_edit(self) -> None:
        await self.after_saving(self._edit_outside, "Edit without saving")

    async def do_save(self) -> None:
        await self.save(lambda: None)

    async def save(self, then: Step) -> None:
        async def saved() -> None:
            self.shop.follow(self._draft)
            self.sync_bars()
            await take(self.app, then)

        await self._check()
        if errors := self._errors:
            self._select(next(iter(self._faulty), self._place))
            raise WorkbenchError(f"Not saved, as it has {count(len(errors), 'error')}. {errors[0].message}")
        is_as_on_disk = not (self._draft.changed or self._draft.is_stale)
        await (take(self.app, then) if is_as_on_disk else self.shop.save(self._draft, saved))

    @property
    def _selected(self) -> Place:
        if self._place is None:
            raise WorkbenchError("The graph has no nodes yet. Add one first.")
        return self._place

    @property
    def _errors(self) -> list[Problem]:
        return [problem for problem in self._problems if problem.severity == "error"]

    @property
    def _faulty(self) -> list[Place]:
        return places_of((error for error in self._errors if error.file == str(self._draft.path)), self._wiring)

    def _target(self) -> str:
        node = self._wiring.nodes.get(self._selected.node)
        if node is None or node.target is None:
            raise WorkbenchError(f"{self._selected.node} runs no agent or tool. Select a node that does.")
        return node.target

    async def _edit_outside(self) -> None:
        path, place = self._draft.path, self._place
        if not path.exists():
            raise WorkbenchError("The graph has no file yet. Save it first.")
        node, edge = place or ("", None)
        field = opening.node_field(self.shop, name_of(self._draft), node) if edge is None else f"graph.edges.{edge}"
        is_known = name_of(self._draft) in self.shop.catalog.files
        open_editor(self.app, path, self.shop.catalog.locate(name_of(self._draft), field)[1] if is_known else 1)
        self.close()
        await self.shop.reload()
        await opening.compose_file(self.shop, path, node)

    def _take_flow(self) -> None:
        if self._flow and (text := self._flow.text) != self._flow_taken:
            self._draft.set(("graph", "flow"), text.rstrip("\n") + "\n")
            self._flow_taken, self._wiring = text, DraftGraph(self.shop, self._draft)
            self._select(self._place)

    def _changed(self, place: Place | None = None) -> None:
        before, self._wiring = self._wiring, DraftGraph(self.shop, self._draft)
        if before.written != self._wiring.written:
            self._problems = []
        if self._flow and before.flow != self._wiring.flow:
            self._flow.show(self._wiring.flow or "")
            self._flow_taken = self._flow.text
        self._select(place or self._place)
        self.in_background(self._check)

    async def _check(self, pause: float = 0) -> None:
        await asyncio.sleep(pause)
        try:
            self._take_flow()
            self._problems = await self.shop.problems(scratch(self._draft))
        except WorkbenchError as error:
            self._problems = [Problem("error", str(self._draft.path), None, None, str(error))]
        self._select(self._place)
        self._faults.show(self._problem_page())

    def _select(self, place: Place | None) -> None:
        wiring, faulty = self._wiring, self._faulty
        # A node comes first, and a flow's edges are changed in its text alone.
        places = [*map(Place, wiring.nodes), *(() if self._flow else places_in(wiring))]
        self._place = next((each for each in (place, place and Place(place.node), *places) if each in places), None)
        node, edge = self._place or (None, None)
        marks = {place.node: Standing("failed") for place in faulty}
        self._drawing.show(wiring.layout, marks, wiring.stress(edge), node if edge is None else None, node)
        key = key_name("add_node", self.shop.remapped)
        advice = line(Part("No nodes yet. Press ", DIM), Part(key, KEY), Part(" to add the first.", DIM))
        if wiring.written.get("nodes"):
            advice = note("This cannot be drawn until its errors are mended.")
        self._drawing.set_notice([] if wiring.nodes or self._flow else [advice])
        self._outline.present(wiring, self._place, faulty)
        order = " · run in list order" if wiring.is_in_list_order and wiring.edges else " and edges"
        self._list_frame.retitle("Flow" if self._flow else f"Nodes{order}")
        self.sync_bars()

    def _problem_page(self) -> list[Block]:
        if not (self._wiring.nodes or self._wiring.written.get("nodes") or self._flow):
            return [note("Nothing to check yet.")]
        blocks = []
        for problem in sorted(self._problems, key=lambda problem: problem.severity):
            is_own = problem.file == str(self._draft.path)
            places = places_of([problem], self._wiring) if is_own else []
            where = [f"{n}: " if e is None else f"{n} → {self._wiring.edges[e].to}: " for n, e in places]
            mark = glyph("failed") if problem.severity == "error" else Part("! ", "yellow")
            lead = "".join(where) if is_own else f"{self.shop.near(problem.file)}: "
            blocks += plain(lead + problem.message, lead=(mark,))
        return blocks or [line(glyph("done"), Part("No problems.", DIM))]
