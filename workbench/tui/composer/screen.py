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
from workbench.tui.composer.menu import Item, Menu, Step, take
from workbench.tui.text import DIM, KEY, Part, content, spread, width_of
from workbench.tui.widgets.bar import Bar

if TYPE_CHECKING:
    from workbench.tui.composer.context import ComposerContext

_WIDE, _HIGH = 100, 32
_MOVES = ("up", "down", "left", "right", "page_up", "page_down", "next_field", "previous_field", "help")


class Frame(Vertical):
    def __init__(self, *children: Widget, id: str, title: str = "", is_current: bool = False) -> None:
        super().__init__(*children, id=id, classes="-current" * is_current)
        self.retitle(title)

    def retitle(self, title: str) -> None:
        self.border_title = content(title) if title else None


class ComposerScreen(Screen[None], inherit_bindings=False):
    """A screen offers an action by having a method `do_<id>`."""

    CSS_PATH = "composer.tcss"
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key.keys, f"act({key.id!r})", key.title, priority=True, id=key.id) for key in KEYS.values()
    ]

    def __init__(self, shop: "ComposerContext") -> None:
        super().__init__(classes=_classes_for(shop.app.size))
        self.shop = shop
        self._bars = Bar(self._header, "title"), Bar(self._footer, "hints")

    @property
    def heading(self) -> list[str]:
        raise NotImplementedError

    @property
    def is_changed(self) -> bool:
        return False

    @property
    def is_typing(self) -> bool:
        return False

    def body(self) -> Widget:
        raise NotImplementedError

    def hints(self) -> dict[str, str]:
        """Names for the bottom line by action, the likeliest first. An empty name stands for the usual one."""
        raise NotImplementedError

    async def catch_up(self) -> None:
        """Take in whatever has been typed."""

    def compose(self) -> ComposeResult:
        yield from (self._bars[0], self.body(), self._bars[1])

    def on_resize(self) -> None:
        if not self.has_class(*(classes := _classes_for(self.app.size)).split()):
            self.set_classes(classes)

    def in_background(self, work: Callable[[], Awaitable[None]]) -> None:
        """In place of whatever was being done."""
        self.run_worker(cast(WorkType[None], work), exclusive=True)

    def sync_bars(self) -> None:
        for bar in self._bars:
            bar.sync()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "act" or hasattr(self, f"do_{parameters[0]}")

    async def action_act(self, id: str) -> None:
        await self.catch_up()
        try:
            if inspect.isawaitable(outcome := getattr(self, f"do_{id}")()):
                await outcome
        except WorkbenchError as error:
            self.notify(str(error), severity="error")
        self.sync_bars()

    def commands(self) -> Iterator[SystemCommand]:
        for item in self._actions():
            yield SystemCommand(item.label, item.key.replace("[", r"\["), partial(take, self.app, item.step))

    async def do_help(self) -> None:
        await self.app.push_screen(Menu("Keys", self._actions()))

    async def do_back(self) -> None:
        await self.after_saving(self.close, "Leave without saving")

    async def after_saving(self, step: Step, discard: str) -> None:
        if not self.is_changed:
            await take(self.app, step)
            return
        items = [
            Item("Go on editing", lambda: None, key="g"),
            Item(self.hints().get("save", "").capitalize() or "Save", partial(self.save, step), key="s"),
            Item(discard, step, "your changes are lost", "d"),
        ]
        await self.app.push_screen(Menu("You have unsaved changes", items))

    def save(self, then: Step) -> Awaitable[None]:
        raise NotImplementedError

    def close(self) -> None:
        if self.is_active:
            self.app.pop_screen()

    def _actions(self) -> list[Item]:
        ids = [id for id in KEYS if hasattr(self, f"do_{id}") and id not in _MOVES]
        titles = {id: KEYS[id].title for id in ids} | {"open": self.hints().get("open", "open").capitalize()}
        return [Item(titles[id], self._step(id), id, key_name(id, self.shop.remapped)) for id in ids]

    def _step(self, id: str) -> Callable[[], Awaitable[None]]:
        return partial(self.action_act, id)

    def _header(self, width: int) -> list[Part]:
        first, *rest = self.heading
        left = [Part(" compose ", "bold reverse magenta"), Part(f" {first}", "bold")]
        left += [Part(f" · {text}", DIM) for text in rest]
        return spread(left, [Part("● unsaved ", "yellow")] if self.is_changed else [], width)

    def _footer(self, width: int) -> list[Part]:
        last = [*self._hint("back", ""), *self._hint("help", "")]
        parts = [Part(" ")]
        for id, name in self.hints().items():
            if width_of([*parts, *(hint := self._hint(id, name)), *last]) <= width + 2:
                parts += hint
        return [*parts, *last]

    def _hint(self, id: str, name: str) -> list[Part]:
        key, click = key_name(id, self.shop.remapped, typing=self.is_typing), f"screen.act({id!r})"
        return [Part(key, KEY, click), Part(f" {name or KEYS[id].hint}", DIM, click), Part("  ")] if key else []


def _classes_for(size: Size) -> str:
    return ("-wide" if size.width >= _WIDE else "-narrow") + (" -high" if size.height >= _HIGH else " -low")
