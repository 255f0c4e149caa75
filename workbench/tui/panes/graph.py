"""The graph of the selected agent or run."""

from textual.app import ComposeResult
from textual.geometry import Size

from workbench.definitions.models import Agent
from workbench.display.drawing import Diagram, Layout
from workbench.records.enums import Status, StepKind
from workbench.records.state import RunState
from workbench.records.steps import Step
from workbench.tui.panes.pane import Pane
from workbench.tui.render.blocks import BLANK, Block, note
from workbench.tui.render.definition import problem_blocks
from workbench.tui.state.levels import BoxStatus, box_statuses, diagram_for, is_selectable, link_states, steps_by_box
from workbench.tui.state.pictures import View, path_taken, picture_of
from workbench.tui.state.session import Session
from workbench.tui.text import PENDING
from workbench.tui.widgets.drawing import Drawing


class GraphPane(Pane):
    """This pane draws the selected agent, marked with the progress of the selected run."""

    NAME = "Graph"
    NUMBER = 3
    HINTS = ("graph_view", "fork", "breakpoint", "zoom", "replay_here")
    OPENS = "go in"
    view: Drawing

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.view = Drawing(session.select_box)
        self._note = ""
        self.room = Size()
        """The most that the screen can give the picture."""
        self._wanted: View | None = None
        """None until the user chooses, which leaves the choice to the size of the graph."""
        self._showing = View.DRAWING
        self._agent: Agent | None = None
        self._diagram = Diagram(())

    def compose(self) -> ComposeResult:
        """Lay out the drawing."""
        yield self.view

    def sources(self) -> tuple[object, ...]:
        """Return what the drawing is made from."""
        session = self.session
        selected = session.moment, session.snapshot, session.levels, session.box
        return selected, session.breakpoints.places, self.room, self._wanted

    def redraw(self) -> None:
        """Draw the agent, or say why there is none."""
        session = self.session
        agent = session.drawn
        self._note = ""
        self._showing = View.DRAWING
        if agent is None:
            self.view.set_notice(self._why_empty())
            self.view.show(None, {}, {}, None, None)
            return
        self.view.set_notice([])
        self.view.mark_breakpoints(session.breakpoints.in_graph(agent.name))
        if agent is not self._agent:
            self._agent, self._diagram = agent, diagram_for(agent)
        if session.state:
            self._show_run(session.state, agent)
        else:
            self.view.show(self._lay_out(self._diagram), {}, {}, session.box, session.box)

    def sync(self) -> None:
        """Redraw if needed, and update the titles, which also depend on the pane's size."""
        super().sync()
        notes = []
        if self._showing != View.DRAWING:
            notes.append(f"{self.session.keys['graph_view']} {self._showing}")
        if self._note:
            notes.append(self._note)
        if self.view.show_horizontal_scrollbar and not self.screen.has_class("-solo"):
            notes.append(f"{self.session.keys['zoom']} to widen")
        self.set_titles(" › ".join(level.agent for level in self.session.levels), " · ".join(notes))

    def on_resize(self) -> None:
        """Update the titles once it is known whether the drawing fits."""
        self.call_after_refresh(self.sync)

    def enter(self) -> None:
        """Select the first box if none is selected, unless the run is still going."""
        if self.session.box is None and self.session.status != Status.RUNNING:
            self.view.move(0)

    def next_view(self) -> None:
        """Go on from the drawing to the list, and from there to the path taken if a run is open."""
        views = list(View) if self.session.state else [View.DRAWING, View.LIST]
        if self._wanted == View.PATH:
            self._wanted = View.DRAWING
        else:
            self._wanted = views[(views.index(self._showing) + 1) % len(views)]

    def turn_page(self, by: int) -> None:
        """Move by as many rows of boxes as fill that many pages."""
        self.move(by * self.view.rows_of_boxes_per_page)

    def move_across(self, by: int) -> None:
        """Select the next or the previous box."""
        self.view.move_across(by)

    def open(self) -> str | None:
        """Go into the selected box, or to its detail if it has nothing inside."""
        if self.session.descend():
            return None
        return "detail"

    def back(self) -> bool:
        """Go out to the agent that contains the drawn one, if there is one."""
        if len(self.session.levels) <= 1:
            return False
        self.session.ascend()
        return True

    def _show_run(self, state: RunState, agent: Agent) -> None:
        """Show the drawing with the marks of the run."""
        session = self.session
        level = session.levels[-1]
        own = None if level.path is None else state.steps.get(level.path)
        if own and own.kind == StepKind.FANOUT:
            self._note = "select an item to see its way"
            self.view.show(self._lay_out(self._diagram), {}, {}, session.box, session.box)
            return
        if session.snapshot.agents.get(agent.name) != agent:
            self._note = "as defined then"
        diagram = self._diagram
        steps = steps_by_box(state, level, agent)
        statuses = box_statuses(state, agent, steps)
        marks = {box.id: BoxStatus(PENDING) for box in diagram.boxes if is_selectable(box.id)} | statuses
        links = link_states(diagram, own, steps)
        ran = [box for box, standing in statuses.items() if standing.status != Status.SKIPPED]
        if self._wanted == View.PATH and agent.graph and ran:
            layout = self._lay_out(path_taken(diagram, ran, links))
            self._showing = View.PATH
        else:
            layout = self._lay_out(diagram)
        self.view.show(layout, marks, links, session.box, session.box or _latest_node(state, own))

    def _lay_out(self, diagram: Diagram) -> Layout:
        self._showing, layout = picture_of(diagram, self.room, self._wanted)
        return layout

    def _why_empty(self) -> list[Block]:
        session = self.session
        if session.selection is None and session.listed:
            return [*problem_blocks(session.listed.problems), BLANK, note("Save the file, and this is drawn again.")]
        if session.error:
            why = "it is someone else's, or was deleted" if session.is_remote else "it was deleted, or is damaged"
            return [note(f"This run cannot be shown: {why}.")]
        if session.selection:
            return [note("This run has no graph."), self.hint("steps", "for its steps.")]
        if session.is_loaded:
            return [note("Add an agent's file to the workspace, and it is drawn here.")]
        return [note("")]


def _latest_node(state: RunState, graph: Step | None) -> str | None:
    """Return the graph's unfinished node that started last, or else its last node that ran."""
    if graph is None:
        return None
    ran = [step for step in state.below(graph.path) if step.node and step.status != Status.SKIPPED]
    candidates = [step for step in ran if not step.finished] or ran
    return candidates[-1].node if candidates else None
