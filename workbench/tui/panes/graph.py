"""The graph of the selected agent or run."""

from textual.app import ComposeResult

from workbench.definitions.models import Agent
from workbench.display.drawing import Diagram, Layout, lay_out
from workbench.tui.panes.pane import Pane
from workbench.tui.render.blocks import BLANK, Block, note
from workbench.tui.render.definition import problem_blocks
from workbench.tui.state.levels import Standing, diagram_for, is_selectable, link_states, standings, steps_by_box
from workbench.tui.state.session import Session
from workbench.tui.widgets.drawing import Drawing

_LAYOUTS_KEPT = 32


class GraphPane(Pane):
    NAME, NUMBER, HINTS, OPENS = "Graph", 3, ("fork", "breakpoint", "zoom", "replay_here"), "go in"
    view: Drawing

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.view = Drawing(session.select_box)
        self._note = ""
        self._layouts: dict[Diagram, Layout] = {}
        self._drawn: tuple[Agent, Diagram, Layout] | None = None

    def compose(self) -> ComposeResult:
        yield self.view

    def sources(self) -> tuple[object, ...]:
        session = self.session
        return session.moment, session.snapshot, session.levels, session.box, session.breakpoints.places

    def redraw(self) -> None:
        session, agent = self.session, self.session.drawn
        state = session.state
        edited = agent is not None and state is not None and session.snapshot.agents.get(agent.name) != agent
        self._note = "as defined then" if edited else ""
        self.view.set_notice([] if agent else self._why_not())
        if agent is None:
            self.view.show(None, {}, {}, None, None)
            return
        diagram, layout = self._lay_out(agent)
        self.view.mark_breakpoints(session.breakpoints.in_graph(agent.name))
        level = session.levels[-1]
        own = state.steps.get(level.path) if state and level.path is not None else None
        is_batch = own is not None and own.kind == "fanout"
        if state is None or is_batch:
            self._note = "select an item to see its way" if is_batch else ""
            self.view.show(layout, {}, {}, session.box, session.box)
            return
        steps = steps_by_box(state, level, agent)
        marks = {box.id: Standing("pending") for box in diagram.boxes if is_selectable(box.id)}
        marks |= standings(state, agent, steps)
        ran = [step for step in state.below(own.path) if step.node and step.status != "skipped"] if own else []
        active = max(reversed(ran), key=lambda step: not step.finished).node if ran else None
        self.view.show(layout, marks, link_states(diagram, own, steps), session.box, session.box or active)

    def sync(self) -> None:
        super().sync()
        is_cut = self.view.show_horizontal_scrollbar and not self.screen.has_class("-solo")
        notes = [self._note, f"{self.session.keys['zoom']} to widen" if is_cut else ""]
        self.set_titles(" › ".join(level.agent for level in self.session.levels), " · ".join(filter(None, notes)))

    def on_resize(self) -> None:
        self.call_after_refresh(self.sync)

    def enter(self) -> None:
        if self.session.box is None and self.session.status != "running":
            self.view.move(0)

    def turn_page(self, by: int) -> None:
        self.move(by * max(1, self.view.page // 5))

    def move_across(self, by: int) -> None:
        self.view.move_across(by)

    def open(self) -> str | None:
        return None if self.session.descend() else "detail"

    def back(self) -> bool:
        if inside := len(self.session.levels) > 1:
            self.session.ascend()
        return inside

    def _lay_out(self, agent: Agent) -> tuple[Diagram, Layout]:
        if self._drawn is None or self._drawn[0] is not agent:
            diagram = diagram_for(agent)
            if diagram not in self._layouts:
                if len(self._layouts) >= _LAYOUTS_KEPT:
                    self._layouts.clear()
                self._layouts[diagram] = lay_out(diagram)
            self._drawn = agent, diagram, self._layouts[diagram]
        return self._drawn[1:]

    def _why_not(self) -> list[Block]:
        session = self.session
        if session.selection is None and session.listed:
            return [*problem_blocks(session.listed.problems), BLANK, note("Save the file, and this is drawn again.")]
        if session.trouble:
            return [note("This run cannot be shown: it was deleted, or its record is damaged.")]
        if session.selection:
            return [note("This run has no graph."), self.hint("steps", "for its steps.")]
        return [note("Add an agent's file to the workspace, and it is drawn here." if session.is_loaded else "")]
