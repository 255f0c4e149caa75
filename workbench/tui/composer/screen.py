"""What the composer's screens share: keys by id, a title, hints, help, and care for unsaved work."""

import inspect
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, ClassVar, cast

from textual.app import ComposeResult, SystemCommand
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.geometry import Size
from textual.screen import Screen
from textual.widget import Widget
from textual.worker import WorkType

from workbench.errors import WorkbenchError
from workbench.tui.composer.keys import KEYS, key_name
from workbench.tui.composer.menu import Callback, Menu, MenuItem, run_callback
from workbench.tui.text import DIM, KEY, Part, content, spread, width_of
from workbench.tui.widgets.bar import Bar

if TYPE_CHECKING:
    from workbench.tui.composer.context import ComposerContext

_WIDE = 100  # columns
_HIGH = 32  # rows
# Actions that the help menu and the command palette leave out.
_MOVES = (
    "up",
    "down",
    "left",
    "right",
    "page_up",
    "page_down",
    "top",
    "bottom",
    "next_field",
    "previous_field",
    "help",
)


class Frame(Vertical):
    """A border with a title around some widgets. The current frame is highlighted."""

    def __init__(self, *children: Widget, id: str, title: str = "", is_current: bool = False) -> None:
        super().__init__(*children, id=id)
        self.set_class(is_current, "-current")
        self.retitle(title)

    def retitle(self, title: str) -> None:
        """Show another title, or none if it is empty."""
        self.border_title = content(title) if title else None


class ComposerScreen(Screen[None], inherit_bindings=False):
    """The base of the composer's screens. A screen offers an action of `KEYS` by having a method `do_<id>`."""

    CSS_PATH = "composer.tcss"
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key.keys, f"act({key.id!r})", key.title, priority=True, id=key.id) for key in KEYS.values()
    ]

    def __init__(self, context: "ComposerContext") -> None:
        super().__init__(classes=_classes_for(context.app.size))
        self.context = context
        self._title_bar = Bar(self._header, "title")
        self._hint_bar = Bar(self._footer, "hints")

    @property
    def heading(self) -> list[str]:
        """The parts of the title line, the most important first."""
        raise NotImplementedError

    @property
    def is_changed(self) -> bool:
        """Whether leaving the screen would lose work."""
        return False

    @property
    def is_typing(self) -> bool:
        """Whether letters go into a text box and so cannot run actions."""
        return False

    def body(self) -> Widget:
        """Build what goes between the title line and the hints."""
        raise NotImplementedError

    def hints(self) -> dict[str, str]:
        """Name the actions for the bottom line by id, the likeliest first. An empty name stands for the usual one."""
        raise NotImplementedError

    async def catch_up(self) -> None:
        """Take in whatever has been typed, so that the action that follows sees it."""

    def compose(self) -> ComposeResult:
        """Put the body between the title line and the hints."""
        yield self._title_bar
        yield self.body()
        yield self._hint_bar

    def on_resize(self) -> None:
        """Switch to the layout that fits the terminal's size."""
        classes = _classes_for(self.app.size)
        if not self.has_class(*classes.split()):
            self.set_classes(classes)

    def in_background(self, work: Callable[[], Awaitable[None]]) -> None:
        """Start `work` in the background, and cancel the screen's earlier background work."""
        self.run_worker(cast(WorkType[None], work), exclusive=True)

    def sync_bars(self) -> None:
        """Bring the title line and the hints up to date."""
        self._title_bar.sync()
        self._hint_bar.sync()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Enable only the actions that this screen has a method for."""
        return action != "act" or hasattr(self, f"do_{parameters[0]}")

    async def action_act(self, id: str) -> None:
        """Run the action `id`. A WorkbenchError is shown as a notification."""
        await self.catch_up()
        try:
            if inspect.isawaitable(outcome := getattr(self, f"do_{id}")()):
                await outcome
        except WorkbenchError as error:
            self.notify(str(error), severity="error")
        self.sync_bars()

    def commands(self) -> Iterator[SystemCommand]:
        """List the screen's actions for the command palette."""
        for item in self._actions():
            yield SystemCommand(item.label, item.key.replace("[", r"\["), partial(run_callback, self.app, item.step))

    async def do_help(self) -> None:
        """Show the screen's actions and their keys."""
        await self.app.push_screen(Menu("Keys", self._actions()))

    async def do_back(self) -> None:
        """Leave the screen, after asking about unsaved changes."""
        await self.after_saving(self.close, "Leave without saving")

    async def after_saving(self, step: Callback, discard: str) -> None:
        """Call `step`, but first ask what to do with any unsaved changes. `discard` labels the choice to lose them."""
        if not self.is_changed:
            await run_callback(self.app, step)
            return
        items = [
            MenuItem("Go on editing", lambda: None, key="g"),
            MenuItem(self.hints().get("save", "").capitalize() or "Save", partial(self.save, step), key="s"),
            MenuItem(discard, step, "your changes are lost", "d"),
        ]
        await self.app.push_screen(Menu("You have unsaved changes", items))

    def save(self, then: Callback) -> Awaitable[None]:
        """Save the screen's work, and call `then` if that succeeds."""
        raise NotImplementedError

    def close(self) -> None:
        """Close the screen, unless another one is on top of it."""
        if self.is_active:
            self.app.pop_screen()

    def _actions(self) -> list[MenuItem]:
        ids = [id for id in KEYS if hasattr(self, f"do_{id}") and id not in _MOVES]
        titles = {id: KEYS[id].title for id in ids} | {"open": self.hints().get("open", "open").capitalize()}
        return [MenuItem(titles[id], self._step(id), id, key_name(id, self.context.remapped)) for id in ids]

    def _step(self, id: str) -> Callable[[], Awaitable[None]]:
        return partial(self.action_act, id)

    def _header(self, width: int) -> list[Part]:
        first, *rest = self.heading
        left = [Part(" compose ", "bold reverse magenta"), Part(f" {first}", "bold")]
        left += [Part(f" · {text}", DIM) for text in rest]
        right = []
        if self.is_changed:
            right.append(Part("● unsaved ", "yellow"))
        return spread(left, right, width)

    def _footer(self, width: int) -> list[Part]:
        last = [*self._hint("back", ""), *self._hint("help", "")]
        parts = [Part(" ")]
        for id, name in self.hints().items():
            hint = self._hint(id, name)
            if width_of([*parts, *hint, *last]) <= width + 2:  # The last hint's two trailing spaces need no room.
                parts += hint
        return [*parts, *last]

    def _hint(self, id: str, name: str) -> list[Part]:
        key = key_name(id, self.context.remapped, typing=self.is_typing)
        if not key:
            return []
        click = f"screen.act({id!r})"
        return [Part(key, KEY, click), Part(f" {name or KEYS[id].hint}", DIM, click), Part("  ")]


def _classes_for(size: Size) -> str:
    width = "-wide" if size.width >= _WIDE else "-narrow"
    height = "-high" if size.height >= _HIGH else "-low"
    return f"{width} {height}"
