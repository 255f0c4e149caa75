"""The main screen: it lays out the panes, keeps the focus, and runs actions."""

import asyncio
import contextlib
import inspect
from collections.abc import Mapping
from functools import partial
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.geometry import Size, clamp
from textual.reactive import Reactive
from textual.screen import Screen
from textual.widget import Widget

from workbench.errors import WorkbenchError
from workbench.records.results import Question
from workbench.tui import bars
from workbench.tui.actions.table import ACTIONS
from workbench.tui.composer import commands as composer
from workbench.tui.panes.agents import AgentsPane
from workbench.tui.panes.chat import ChatPane
from workbench.tui.panes.detail import DetailPane
from workbench.tui.panes.graph import GraphPane
from workbench.tui.panes.pane import Pane
from workbench.tui.panes.questions import QuestionsPane
from workbench.tui.panes.runs import RunsPane
from workbench.tui.panes.steps import StepsPane
from workbench.tui.state.operations import Operations
from workbench.tui.state.outbox import Outbox
from workbench.tui.state.replay import Player
from workbench.tui.state.session import RunSelection, Session
from workbench.tui.widgets.bar import Bar
from workbench.tui.widgets.field import TypedInOrder

_TABS_BELOW = 100
"""In a terminal with fewer columns, one pane is shown at a time."""
_NARROWEST_STEPS = 38
_NARROWEST_LISTS = 26
_WIDEST_LISTS = 48
_FRAME = 2
_AROUND_A_DRAWING = 8
_ROWS_NOT_THE_GRAPHS = 9
"""The bars, the closed inbox and the graph's frame. It is fixed, so that a question does not change the drawing."""
_PLAY_SECONDS = 0.05
_ARRIVAL_SECONDS = 2


class MainScreen(Screen[None], inherit_bindings=False):
    """The panes, with the bars above and below them. It is the `ActionScreen` that actions work on."""

    session: Session
    player: Player
    detail: DetailPane
    questions: QuestionsPane

    # The widgets that gain and lose the focus repaint themselves. Textual would repaint the whole screen.
    focused: Reactive[Widget | None] = Reactive(None, repaint=False)

    AUTO_FOCUS = ""
    # With priority, keys take effect in the order that they were typed, however fast.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(action.keys, f"act({action.id!r})", action.title, priority=True, id=action.id)
        for action in ACTIONS.values()
    ]

    def __init__(
        self, session: Session, operations: Operations, outbox: Outbox, workspace: str, remapped: Mapping[str, str]
    ) -> None:
        super().__init__()
        self.session = session
        self.operations = operations
        self.remapped = remapped
        self.player = Player(session)
        self.agents = AgentsPane(session)
        self.runs = RunsPane(session)
        self.graph = GraphPane(session)
        self.chat = ChatPane(session, operations)
        self.steps = StepsPane(session)
        self.detail = DetailPane(session, operations.client, self.steps.found)
        self.questions = QuestionsPane(session, operations, outbox, self._after_answer)
        self.pane: Pane = self.agents
        self.came_from: Pane = self.agents
        self.is_zoomed = False
        self.ready = asyncio.Event()
        self._header = Bar(partial(bars.header, self, workspace), "header")
        self._demo = Bar(bars.demo_notice, "demo")
        self._caption = Bar(partial(bars.replay_caption, self), "caption")
        self._tabs = Bar(partial(bars.tabs, self), "tabs")
        self._footer = Bar(partial(bars.footer, self), "footer")
        self._left = Vertical(self.agents, self.runs, id="left")
        self._right = Vertical(self.steps, self.detail, id="right")
        self._upper = Horizontal(self._left, self.graph, self.chat, self._right, id="upper")

    def compose(self) -> ComposeResult:
        """Lay out the bars and the panes."""
        yield self._header
        if self.session.demo:
            yield self._demo
        yield from (self._caption, self._tabs, self._upper, self.questions, self._footer)

    def on_mount(self) -> None:
        """Begin to follow the session, and show the first pane."""
        self._ticker = self.set_interval(_PLAY_SECONDS, lambda: self.player.tick(_PLAY_SECONDS), pause=True)
        self.session.on_change = self.sync
        self.show(self.pane)
        self.ready.set()

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        """Show what a dialog has changed, and spare the first frame a second styling of every widget."""
        if not self.stack_updates:  # the first time, everything has just been styled
            event.refresh_styles = False
        else:
            self.session.on_change()

    def on_unmount(self) -> None:
        """Stop following the session."""
        self.session.on_change = lambda: None

    @property
    def numbered(self) -> list[Pane]:
        """The panes that the keys 1 to 5 go to. A chat takes the place of the graph."""
        return [self.agents, self.runs, self.chat if self.chat.agent else self.graph, self.steps, self.questions]

    @property
    def is_typing(self) -> bool:
        """Whether letters go into a text box, and so cannot run actions."""
        return isinstance(self.focused, TypedInOrder)

    def sync(self) -> None:
        """Bring all that is in view up to date with the session."""
        if self.chat.agent and not self.chat.is_current:
            self.chat.close()
        if self.pane.NUMBER == self.graph.NUMBER and self.pane not in self.numbered:
            self.show(self.graph)
            return
        self.questions.sync()  # How much room it takes decides what else is in view.
        shown = self._arrange()
        self.graph.room = self._room_for_graph()
        if self.chat.agent and self.chat not in shown:
            self.chat.sync()  # Its queue goes on while it is out of view.
        for pane in shown:
            pane.sync()
        self._share_room()
        self._caption.display = self.session.cursor is not None
        self._demo.display = not self._caption.display
        for bar in (self._header, self._caption, self._tabs, self._footer):
            bar.sync()
        if self.player.is_playing:
            self._ticker.resume()
        else:
            self._ticker.pause()

    def show(self, pane: Pane) -> None:
        """Bring a pane into view and give it the focus."""
        self._make_current(pane)
        self.set_focus(pane.entry, scroll_visible=False)
        pane.sync()
        pane.enter()
        self.sync()

    def show_number(self, number: int) -> None:
        """Show the pane that has this number in its title."""
        self.show(self.numbered[number - 1])

    def show_next(self, by: int) -> None:
        """Show the next pane, or with -1 the previous one."""
        panes = [*self.numbered[:-1], self.detail, self.questions]
        self.show(panes[(panes.index(self.pane) + by) % len(panes)])

    def toggle_zoom(self) -> None:
        """Let the current pane fill the screen, or bring the others back."""
        self.is_zoomed = not self.is_zoomed

    async def show_help(self) -> None:
        """Open the list of keys."""
        from workbench.tui.dialogs.help import Help  # not needed for the first frame

        await self.app.push_screen(Help(self.remapped))

    async def compose_selection(self) -> None:
        """Open what is selected in the composer."""
        await composer.compose(self)

    async def compose_new(self) -> None:
        """Open the composer for a new definition."""
        await composer.new(self)

    async def edit_selection(self) -> None:
        """Open what is selected in the user's editor."""
        await composer.edit(self)

    async def list_tools(self) -> None:
        """Open the list of the workspace's tools."""
        await composer.list_tools(self)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Tell Textual whether a key runs its action now. If not, the key goes to the focused widget."""
        if action != "act":
            return True
        if not self.ready.is_set():
            return False
        chosen = ACTIONS[str(parameters[0])]
        if self.is_typing and not chosen.while_typing:
            return False
        # While the selected run is being read it is too early to tell, so `action_act` waits and then decides.
        if chosen.needs_selection and not self.session.arrived.is_set() and not self.questions.is_answering:
            return True
        return bool(chosen.when(self))

    async def action_act(self, id: str) -> None:
        """Run the action with this id if it applies now, and show why if it is refused."""
        action = ACTIONS[id]
        if isinstance(self.focused, TypedInOrder):
            await self.focused.catch_up()
        if action.needs_selection:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.session.arrived.wait(), _ARRIVAL_SECONDS)
        try:
            if action.when(self):
                outcome = action.run(self)
                if inspect.isawaitable(outcome):
                    await outcome
        except WorkbenchError as error:
            self.notify(str(error), severity="error")
        self.session.on_change()

    def action_show_number(self, number: int) -> None:
        """Show the pane whose tab was clicked."""
        self.show_number(number)

    def action_seek(self, fraction: float) -> None:
        """Replay to the place on the scrubber that was clicked."""
        self.player.go_to(round(fraction * (self.player.length - 1)))

    def action_choose(self, number: int) -> None:
        """Choose the option of the question that was clicked."""
        self.questions.click_option(number)

    def action_send_choices(self) -> None:
        """Send the ticked options of the question, as its button was clicked."""
        self.questions.click_option(None)

    def on_descendant_focus(self) -> None:
        """Make the pane current into which the mouse has moved the focus."""
        holders = self.focused.ancestors if self.focused else ()
        pane = next((each for each in holders if isinstance(each, Pane)), None)
        if pane and pane is not self.pane:
            self._make_current(pane)
        self.sync()

    def on_resize(self, _event: events.Resize) -> None:
        """Arrange the panes for the new size."""
        self.session.on_change()

    def _after_answer(self, answered: Question) -> None:
        """Go back to the chat that asked, or on to the next question, or with none left to the run as it goes on."""
        inbox = self.session.inbox
        is_chatting = self.came_from is self.chat and self.chat.agent is not None
        if inbox.debugged or is_chatting or inbox.current is None:
            self.session.select_run(RunSelection(answered.run_id))
        else:
            self.session.select_question(inbox.current)
        if self.pane is self.questions and (is_chatting or not inbox.questions):
            self.show(self.chat if is_chatting else self.steps)
        self.sync()

    def _make_current(self, pane: Pane) -> None:
        if pane is not self.pane:
            if self.pane not in (self.detail, self.questions):
                self.came_from = self.pane
            self.session.inbox.answering = None
            self.pane.set_current(False)
        self.pane = pane
        pane.set_current(True)
        self._arrange()

    def _share_room(self) -> None:
        """Give the graph the width that its picture needs, the lists that of their names, and the steps the rest."""
        if self.has_class("-solo"):
            self.agents.styles.height = self._left.styles.width = self.graph.styles.width = "1fr"
            return
        width = self.app.size.width
        names = 0 if self.chat.agent else self.agents.wanted_width  # A conversation needs the room more.
        lists = clamp(names, width * 24 // 100, width * 30 // 100)
        lists = clamp(lists, _NARROWEST_LISTS, _WIDEST_LISTS)
        if not self.chat.agent:
            picture = self.graph.view.virtual_size.width
            graph = clamp(picture + _AROUND_A_DRAWING, width * 30 // 100, self.graph.room.width + _FRAME)
            lists = min(lists, width - graph - _NARROWEST_STEPS)
            self.graph.styles.width = graph
        self._left.styles.width = lists
        self.agents.styles.height = self.agents.wanted_height

    def _room_for_graph(self) -> Size:
        """Return the most room that the graph's picture can have."""
        width, height = self.app.size
        if not self.has_class("-solo"):
            width -= _NARROWEST_LISTS + _NARROWEST_STEPS
        return Size(width - _FRAME, height - _ROWS_NOT_THE_GRAPHS)

    def _arrange(self) -> list[Pane]:
        """Show all panes, or one at a time. Returns those in view."""
        is_solo = self.is_zoomed or self.app.size.width < _TABS_BELOW
        shown = [*self.numbered, self.detail]
        if is_solo:
            shown = [self.steps, self.detail] if self.pane is self.steps else [self.pane]
            if self.session.inbox.questions and self.pane is not self.questions:
                shown.append(self.questions)
        elif self.pane is self.questions and self.questions.fills_screen:
            shown = [self.questions]
        elif self.pane is self.questions:
            shown.remove(self.detail)  # It would show the message and the draft a second time.
        self.steps.set_class(self.detail not in shown, "-alone")
        self.set_class(is_solo, "-solo")
        self.questions.is_solo = is_solo
        for pane in (self.agents, self.runs, self.graph, self.chat, self.steps, self.detail, self.questions):
            pane.display = pane in shown
        for group in (self._left, self._right, self._upper):
            group.display = any(child.display for child in group.children)
        return shown
