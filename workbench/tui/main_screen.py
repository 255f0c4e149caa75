"""The main screen: it lays out the panes, keeps the focus, and runs actions."""

import asyncio
import contextlib
import inspect
import time
from collections.abc import Mapping
from functools import partial
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.reactive import Reactive
from textual.screen import Screen
from textual.widget import Widget

from workbench.errors import WorkbenchError
from workbench.tui import bars
from workbench.tui.actions.table import ACTIONS
from workbench.tui.panes.agents import AgentsPane
from workbench.tui.panes.chat import ChatPane
from workbench.tui.panes.detail import DetailPane
from workbench.tui.panes.graph import GraphPane
from workbench.tui.panes.pane import Pane
from workbench.tui.panes.questions import QuestionsPane
from workbench.tui.panes.runs import RunsPane
from workbench.tui.panes.steps import StepsPane
from workbench.tui.state.operations import Operations
from workbench.tui.state.replay import Player
from workbench.tui.state.session import Session
from workbench.tui.widgets.bar import Bar
from workbench.tui.widgets.field import Field

_TABS_BELOW = 100
_NARROWEST_STEPS, _FRAME = 38, 3
_PLAY_SECONDS = 0.05
_ARRIVAL_SECONDS = 2
_DOUBLE_CLICK_SECONDS = 0.5


class MainScreen(Screen[None], inherit_bindings=False):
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

    def __init__(self, session: Session, operations: Operations, workspace: str, remapped: Mapping[str, str]) -> None:
        super().__init__()
        self.session, self.operations, self.remapped = session, operations, remapped
        self.player = Player(session)
        self.agents, self.runs = AgentsPane(session), RunsPane(session)
        self.graph, self.chat = GraphPane(session), ChatPane(session, operations)
        self.steps, self.detail = StepsPane(session), DetailPane(session, operations.backend)
        self.questions = QuestionsPane(session, operations, self._after_answer)
        self.pane: Pane = self.agents
        self.came_from: Pane = self.agents
        self.is_zoomed = False
        self.ready = asyncio.Event()
        self._last_click: tuple[object, float] = None, 0
        self._header = Bar(partial(bars.header, session, workspace), "header")
        self._tabs, self._footer = Bar(partial(bars.tabs, self), "tabs"), Bar(partial(bars.footer, self), "footer")
        self._left = Vertical(self.agents, self.runs, id="left")
        self._right = Vertical(self.steps, self.detail, id="right")
        self._upper = Horizontal(self._left, self.graph, self.chat, self._right, id="upper")

    def compose(self) -> ComposeResult:
        yield self._header
        if self.session.demo:
            yield Bar(bars.demo_notice, "demo")
        yield from (self._tabs, self._upper, self.questions, self._footer)

    def on_mount(self) -> None:
        self._ticker = self.set_interval(_PLAY_SECONDS, lambda: self.player.tick(_PLAY_SECONDS), pause=True)
        self.session.on_change = self.sync
        self.show(self.pane)
        self.ready.set()

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        if not self.stack_updates:  # the first time, everything has just been styled
            event.refresh_styles = False

    def on_unmount(self) -> None:
        self.session.on_change = lambda: None

    @property
    def numbered(self) -> list[Pane]:
        return [self.agents, self.runs, self.chat if self.chat.agent else self.graph, self.steps, self.questions]

    @property
    def is_typing(self) -> bool:
        return isinstance(self.focused, Field)

    def sync(self) -> None:
        """Bring all that is in view up to date with the session."""
        if self.chat.agent and not self.chat.is_current:
            self.chat.agent = None
        if self.pane.NUMBER == self.graph.NUMBER and self.pane not in self.numbered:
            self.show(self.graph)
            return
        for pane in self._arrange():
            pane.sync()
        self._share_room()
        for bar in (self._header, self._tabs, self._footer):
            bar.sync()
        (self._ticker.resume if self.player.is_playing else self._ticker.pause)()

    def show(self, pane: Pane) -> None:
        self._make_current(pane)
        self.set_focus(pane.entry, scroll_visible=False)
        pane.sync()
        pane.enter()
        self.sync()

    def show_number(self, number: int) -> None:
        self.show(self.numbered[number - 1])

    def show_next(self, by: int) -> None:
        panes = [*self.numbered[:-1], self.detail, self.questions]
        self.show(panes[(panes.index(self.pane) + by) % len(panes)])

    def toggle_zoom(self) -> None:
        self.is_zoomed = not self.is_zoomed

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action != "act":
            return True
        if not self.ready.is_set():
            return False
        chosen = ACTIONS[str(parameters[0])]
        is_early = chosen.needs_selection and not (self.session.arrived.is_set() or self.questions.is_answering)
        return bool(is_early or chosen.when(self)) and (chosen.while_typing or not self.is_typing)

    async def action_act(self, id: str) -> None:
        if isinstance(self.focused, Field):
            await self.focused.catch_up()
        if ACTIONS[id].needs_selection:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.session.arrived.wait(), _ARRIVAL_SECONDS)
        try:
            if ACTIONS[id].when(self) and inspect.isawaitable(outcome := ACTIONS[id].run(self)):
                await outcome
        except WorkbenchError as error:
            self.notify(str(error), severity="error")
        self.session.on_change()

    def action_show_number(self, number: int) -> None:
        self.show_number(number)

    def action_seek(self, fraction: float) -> None:
        self.player.go_to(round(fraction * (self.player.length - 1)))

    def action_choose(self, number: int) -> None:
        """A click. The second half of a double click would land on the next question's button."""
        question, now = self.session.inbox.current, time.monotonic()
        clicked, at = self._last_click
        if question == clicked or now - at > _DOUBLE_CLICK_SECONDS:
            self._last_click = question, now
            self.questions.choose(number)

    def action_send_choices(self) -> None:
        self.questions.send_choices()

    def on_descendant_focus(self) -> None:
        """The mouse has moved the focus."""
        holders = self.focused.ancestors if self.focused else ()
        if (pane := next((each for each in holders if isinstance(each, Pane)), None)) and pane is not self.pane:
            self._make_current(pane)
        self.sync()

    def on_resize(self, _event: events.Resize) -> None:
        self.session.on_change()

    def _after_answer(self) -> None:
        """Go back to the chat that asked; or, once the inbox is empty, to the run as it goes on."""
        is_chatting = self.came_from is self.chat and self.chat.agent
        if self.pane is self.questions and (is_chatting or not self.session.inbox.questions):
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
        """A wide drawing takes what room the steps can spare."""
        self.agents.styles.height = "1fr" if self.has_class("-solo") else self.agents.wanted_height
        spare = self.app.size.width - self._left.outer_size.width - _NARROWEST_STEPS
        self.graph.styles.min_width = max(0, min(self.graph.view.virtual_size.width + _FRAME, spare))

    def _arrange(self) -> list[Pane]:
        """Show all panes, or one at a time. Returns those in view."""
        is_solo = self.is_zoomed or self.app.size.width < _TABS_BELOW
        shown = [*self.numbered, self.detail]
        if is_solo:
            shown = [self.steps, self.detail] if self.pane is self.steps else [self.pane]
        self.set_class(is_solo, "-solo")
        for pane in (self.agents, self.runs, self.graph, self.chat, self.steps, self.detail, self.questions):
            pane.display = pane in shown
        for group in (self._left, self._right, self._upper):
            group.display = any(child.display for child in group.children)
        return shown
