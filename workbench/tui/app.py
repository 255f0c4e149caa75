"""The application: it opens the workbench, starts the feeds, and closes it all again."""

import asyncio
import signal
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from textual.app import SystemCommand
from textual.binding import Binding, BindingType
from textual.notifications import SeverityLevel
from textual.screen import Screen

from workbench.display.formatting import count
from workbench.display.text import safe
from workbench.errors import WorkbenchError
from workbench.records.results import Question
from workbench.tui.actions.table import ACTIONS, key_names
from workbench.tui.composer.keys import KEYS
from workbench.tui.composer.screen import ComposerScreen
from workbench.tui.composer.welcome import Beginning, greet
from workbench.tui.dialogs.ask import Ask
from workbench.tui.dialogs.palette import Palette
from workbench.tui.main_screen import MainScreen
from workbench.tui.panes.pane import Pane
from workbench.tui.preferences import read_preferences
from workbench.tui.state.backend import Backend
from workbench.tui.state.feed import Feed
from workbench.tui.state.loading import follow_files, load
from workbench.tui.state.operations import Operations, Work
from workbench.tui.state.session import Session
from workbench.tui.themes import Themed

_LONGEST_NOTICE = 1000
_ERROR_SECONDS = 10
_FIRST_FRAME_SECONDS = 1
_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"


class WorkbenchApp(Themed[WorkbenchError]):
    """It exits with the error, if it cannot open."""

    CSS_PATH = "app.tcss"
    TITLE = "workbench"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "leave_dialog", priority=True, show=False)]

    def __init__(
        self,
        folder: Path,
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
        self._when_open, self._beginning = on_open, beginning
        self._first_agent, self._first_run = agent, replay
        remapped = self._preferences.keys
        self.session = Session(demo, {id: key_names(action, remapped)[0] for id, action in ACTIONS.items()})
        self._backend = Backend(folder, person)
        self._operations = Operations(self.session, self._backend, self._spawn)
        self.main = MainScreen(self.session, self._operations, folder.absolute().name, remapped)
        complain = partial(self.notify, severity="error")
        self._feed = Feed(self.session, self._backend, self._announce, self._operations.carry_on, complain)
        self._waiting = 0

    async def on_load(self) -> None:
        """The first frame has the content, unless that is slow in coming: a Python tool may import much."""
        self._backend.start()
        self._loading = asyncio.create_task(
            load(self.session, self._operations, self._feed, self._first_agent, self._first_run)
        )
        await asyncio.wait([self._loading], timeout=_FIRST_FRAME_SECONDS)

    def get_default_screen(self) -> Screen[None]:
        self.main.pane = self._first_pane()
        return self.main

    def on_mount(self) -> None:
        self.set_keymap(self._preferences.keys)
        self._write(_SAVE_TITLE)
        if not self.is_headless:  # so that the terminal is put back, and runs are left resumable
            for number in (signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, partial(self._leave, code=128 + number))
        self.run_worker(self._follow())
        for problem in self._preferences.problems:
            self.notify(problem, severity="warning")

    async def on_unmount(self) -> None:
        self._loading.cancel()
        self.workers.cancel_all()
        await self._backend.close()

    async def action_quit(self) -> None:
        live = await self._operations.live_runs() if self.session.is_loaded else 0
        unsaved = any(isinstance(screen, ComposerScreen) and screen.is_changed for screen in self.screen_stack)
        if (live or unsaved) and not isinstance(self.screen, Ask):
            question = f"Quit, and interrupt {count(live, 'run')}? An interrupted run can be resumed later."
            question = (question if live else "Quit?") + " Your unsaved changes will be lost." * unsaved
            await self.push_screen(
                Ask(question, "Quit", "Stay"), lambda reply: None if reply is None else self._leave()
            )
        else:
            self._leave()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "leave_dialog" or self.screen is not self.main

    def action_leave_dialog(self) -> None:
        self.simulate_key("escape")

    def action_command_palette(self) -> None:
        if not isinstance(self.screen, Palette):
            self.push_screen(Palette(id="--command-palette"))

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        yield from screen.commands() if isinstance(screen, ComposerScreen) else ()
        for action in ACTIONS.values() if screen is self.main else ():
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
        """Never as markup: most notices quote someone's text."""
        shown = safe(message[:_LONGEST_NOTICE]) + "…" * (len(message) > _LONGEST_NOTICE)
        seconds = timeout or (None if severity == "information" else _ERROR_SECONDS)
        super().notify(shown, title=title, severity=severity, timeout=seconds, markup=False)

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
        if not self.session.snapshot.listed and self.session.selection is None:
            self._spawn(greet(self.main, self._beginning))
        self.run_worker(self._feed.follow())
        self.run_worker(self._feed.verify())
        await follow_files(self.session, self._operations)

    def _first_pane(self) -> Pane:
        return self.main.steps if self._first_run else self.main.runs if self.session.selection else self.main.agents

    def _spawn(self, work: Work) -> None:
        async def told() -> None:
            try:
                await work
            except WorkbenchError as error:
                self.notify(str(error), severity="error")

        self.run_worker(told())

    def _announce(self, new: list[Question]) -> None:
        if new and not self.app_focus:
            self.bell()
        self._retitle()

    def _retitle(self) -> None:
        if self.session.is_loaded and self._waiting != (waiting := len(self.session.inbox.questions)):
            self._waiting = waiting
            self._write(f"\x1b]2;{f'({waiting}) ' * bool(waiting)}{self.TITLE}\x07")

    def _leave(self, refusal: WorkbenchError | None = None, code: int = 0) -> None:
        self._write(_RESTORE_TITLE)
        self.exit(refusal, code)

    def _write(self, sequence: str) -> None:
        """Textual has no call for the title of the terminal."""
        if self._driver:
            self._driver.write(sequence)
