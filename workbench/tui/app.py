"""The application: it opens the workbench, starts the feeds, and closes it all again."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from textual import events
from textual.app import SystemCommand
from textual.binding import Binding, BindingType
from textual.driver import Driver
from textual.notifications import Notify, SeverityLevel
from textual.screen import Screen

from workbench.api.client_thread import ClientThread
from workbench.api.connect import Server, open_local, open_remote
from workbench.display.formatting import count
from workbench.display.text import safe
from workbench.errors import WorkbenchError
from workbench.records.results import Question
from workbench.tui.actions.table import ACTIONS, key_names
from workbench.tui.composer.keys import KEYS
from workbench.tui.composer.screen import ComposerScreen
from workbench.tui.composer.welcome import Beginning, greet
from workbench.tui.dialogs.ask import ConfirmDialog
from workbench.tui.dialogs.palette import Palette
from workbench.tui.garbage import Sweeper
from workbench.tui.main_screen import MainScreen
from workbench.tui.panes.pane import Pane
from workbench.tui.preferences import read_preferences
from workbench.tui.state.colleagues import follow_colleagues
from workbench.tui.state.feed import Feed
from workbench.tui.state.operations import Operations
from workbench.tui.state.outbox import Outbox
from workbench.tui.state.session import Session
from workbench.tui.state.threaded_client import ThreadedClient
from workbench.tui.terminal import Terminal
from workbench.tui.themes import Themed

_LONGEST_NOTICE = 1000
_ERROR_SECONDS = 10
_FIRST_FRAME_SECONDS = 1
_SWEEP_SECONDS = 2
_SAVE_TITLE = "\x1b[22;2t"
_RESTORE_TITLE = "\x1b[23;2t"


class WorkbenchApp(Themed[WorkbenchError]):
    """The TUI. If the workbench cannot be opened, the app exits with the error as its result."""

    CSS_PATH = "app.tcss"
    TITLE = "workbench"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "leave_dialog", priority=True, show=False)]

    def __init__(
        self,
        folder: Path | Server,
        *,
        person: str | None = None,
        demo: bool = False,
        agent: str | None = None,
        replay: str | None = None,
        beginning: Beginning | None = None,
        on_open: Callable[[], None] = lambda: None,
    ) -> None:
        """`on_open` is called once the workspace is on the screen."""
        self._preferences = read_preferences([*ACTIONS, *KEYS])
        super().__init__(self._preferences.theme)
        self._when_open = on_open
        self._beginning = beginning
        self._first_agent = agent
        self._first_run = replay
        remapped = self._preferences.keys
        self.session = Session(demo, {id: key_names(action, remapped)[0] for id, action in ACTIONS.items()})
        if isinstance(folder, Server):
            self.session.is_remote = True
            place = folder.url.partition("://")[2].rstrip("/")
            self._client_thread = ClientThread(partial(open_remote, folder, self._on_connection))
        else:
            place = folder.absolute().name
            self._client_thread = ClientThread(partial(open_local, folder, person=person))
        client = ThreadedClient(self._client_thread)
        self._operations = Operations(self.session, client, self._client_thread, self._spawn)
        self._outbox = Outbox(self.session, self._operations, self._preferences.undo, self._show_error)
        self.main = MainScreen(self.session, self._operations, self._outbox, place, remapped)
        self._feed = Feed(self.session, client, self._announce, self._show_error)
        self._questions_in_title = 0
        self._is_suspended = False
        self._sweeper = Sweeper()

    async def on_load(self) -> None:
        """Read what the first frame shows, but do not wait long for it: a Python tool may import much."""
        self._client_thread.start()
        self._loading = asyncio.create_task(self._feed.load(self._first_agent, self._first_run))
        await asyncio.wait([self._loading], timeout=_FIRST_FRAME_SECONDS)

    def get_driver_class(self) -> type[Driver]:
        """Return the driver that notices when the terminal closes."""
        return Terminal

    def get_default_screen(self) -> Screen[None]:
        """Return the main screen."""
        self.main.pane = self._first_pane()
        return self.main

    def on_mount(self) -> None:
        """Apply the user's keys, handle signals, and begin to follow the store."""
        self.set_keymap(self._preferences.keys)
        self._write(_SAVE_TITLE)
        if isinstance(self._driver, Terminal):  # so that the terminal is put back, and runs are left resumable
            self._driver.leave_on_signals(partial(self._leave, None))
        self.run_worker(self._follow())
        self.set_interval(_SWEEP_SECONDS, self._sweeper.sweep_if_due)
        for problem in self._preferences.problems:
            self.notify(problem, severity="warning")

    async def on_unmount(self) -> None:
        """Stop all background work, record the answers that are still held, and close the workbench."""
        self._loading.cancel()
        self.workers.cancel_all()
        await self._outbox.send_all(resume=False)
        await self._feed.stop_watching()
        await self._client_thread.close()

    async def on_event(self, event: events.Event) -> None:
        """Show the inbox each key and paste before it is handled."""
        if isinstance(event, events.Key | events.MouseDown):
            self._sweeper.postpone()
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded and self.screen is self.main:
            self.main.questions.before_input(event)
            self.main.chat.sightings.key_pressed_at = event.time
        await super().on_event(event)

    @contextmanager
    def suspend(self) -> Iterator[None]:
        """Lend the terminal to another program. Nothing is written meanwhile, as Textual would block on it."""
        with super().suspend(), self.batch_update():
            self._is_suspended = True
            try:
                yield
            finally:
                self._is_suspended = False

    async def action_quit(self) -> None:
        """Send the answers that are held, and quit. If that would interrupt runs or lose changes, ask first."""
        if not await self._outbox.send_before_quitting():
            return  # so that the refusal can be read
        active = await self._operations.client.active_runs() if self.session.is_loaded else []
        is_unsaved = any(isinstance(screen, ComposerScreen) and screen.is_changed for screen in self.screen_stack)
        is_unsaved = is_unsaved or self.main.questions.has_unsent_work or bool(self.main.chat.queued)
        if isinstance(self.screen, ConfirmDialog) or not (active or is_unsaved):
            self._leave()
            return

        def decided(reply: str | None) -> None:
            if reply is not None:
                self._leave()

        question = "Quit?"
        if active:
            question = f"Quit, and interrupt {count(len(active), 'run')}? An interrupted run can be resumed later."
        if is_unsaved:
            question += " Your unsaved changes will be lost."
        await self.push_screen(ConfirmDialog(question, "Quit", "Stay"), decided)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Let ctrl+c leave a dialog. On the main screen it is a key like any other."""
        return action != "leave_dialog" or self.screen is not self.main

    def action_leave_dialog(self) -> None:
        """Leave a dialog, as `escape` does."""
        self.simulate_key("escape")

    def action_command_palette(self) -> None:
        """Open the command palette."""
        from workbench.tui.dialogs.places import places_of  # not needed for the first frame

        if self.screen is self.main:
            providers = [*self.COMMANDS, places_of(self.main)]
            self.push_screen(Palette(providers, placeholder="An action, an agent or a run", id="--command-palette"))
        elif not isinstance(self.screen, Palette):
            self.push_screen(Palette(id="--command-palette"))

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        """Yield what the command palette offers on this screen."""
        if isinstance(screen, ComposerScreen):
            yield from screen.commands()
        if screen is not self.main:
            return
        for action in ACTIONS.values():
            if action.id != "palette" and action.when(self.main):
                keys = "  ".join(key_names(action, self._preferences.keys)).replace("[", r"\[")
                yield SystemCommand(action.title, keys, partial(self.main.action_act, action.id))

    def notify(
        self,
        message: str,
        *,
        title: str = "",
        severity: SeverityLevel = "information",
        timeout: float | None = None,
        markup: bool = False,
    ) -> None:
        """Show a notice, always as plain text and never as markup: most notices quote someone's words."""
        shown = safe(message[:_LONGEST_NOTICE])
        if len(message) > _LONGEST_NOTICE:
            shown += "…"
        if not timeout and severity != "information":
            timeout = _ERROR_SECONDS
        super().notify(shown, title=title, severity=severity, timeout=timeout, markup=False)

    def on_notify(self, event: Notify) -> None:
        """Let a notice take the place of one that says the same. Textual has no public way to remove a single one."""
        for shown in list(self._notifications):
            if shown.message == event.notification.message:
                self._unnotify(shown, refresh=False)

    async def _follow(self) -> None:
        try:
            await self._loading
        except WorkbenchError as refusal:
            self._leave(refusal)
            return
        await self.main.ready.wait()
        self.session.is_loaded = True
        if self.main.pane is not self._first_pane():
            self.main.show(self._first_pane())
        self.main.sync()
        self._retitle()
        await self.main.wait_for_refresh()
        self._when_open()
        self.run_worker(self._feed.follow_runs())
        self.run_worker(self._feed.keep_verifying())
        self._spawn(self._feed.follow_files())
        self._spawn(self._feed.follow_triggers())
        if self.session.is_remote:
            client = self._operations.client
            self.run_worker(follow_colleagues(self.session, client, lambda: self.main.pane is self.main.questions))
            return
        if not self.session.snapshot.listed and self.session.selection is None:
            self._spawn(greet(self.main, self._beginning))
        self.run_worker(self._operations.keep_resuming(self._show_error))
        self._spawn(self._client_thread.run(self._warm_up))

    def _on_connection(self, fault: WorkbenchError | None) -> None:
        """This is called on the client's thread. `call_later` may be, too."""

        def show() -> None:
            self.session.is_offline = fault is not None
            self.session.on_change()

        self.call_later(show)

    async def _warm_up(self) -> None:
        from workbench.api.warming import warm_up  # not needed for the first frame

        await warm_up(self._operations.client)

    def _first_pane(self) -> Pane:
        if self._first_run:
            return self.main.steps
        return self.main.runs if self.session.selection else self.main.agents

    def _spawn(self, work: Awaitable[object]) -> None:
        async def showing_refusal() -> None:
            try:
                await work
            except WorkbenchError as error:
                self._show_error(str(error))

        self.run_worker(showing_refusal())

    def _show_error(self, message: str) -> None:
        self.notify(message, severity="error")

    def _announce(self, new: list[Question]) -> None:
        if self._is_suspended:
            return
        if new and not self.app_focus:
            self.bell()
        self._retitle()

    def _retitle(self) -> None:
        """Put the number of open questions in the terminal's title."""
        waiting = len(self.session.inbox.questions)
        if self.session.is_loaded and waiting != self._questions_in_title:
            self._questions_in_title = waiting
            title = f"({waiting}) {self.TITLE}" if waiting else self.TITLE
            self._write(f"\x1b]2;{title}\x07")

    def _leave(self, refusal: WorkbenchError | None = None, code: int = 0) -> None:
        self._write(_RESTORE_TITLE)
        self.exit(refusal, code)

    def _write(self, sequence: str) -> None:
        """Send an escape sequence to the terminal. Textual has no call that sets its title."""
        if self._driver:
            self._driver.write(sequence)
