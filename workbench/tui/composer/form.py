"""A screen of fields. Beside them are the choices for the one in hand, and a view of what they make."""

from collections.abc import Mapping, Sequence

from rich.cells import cell_len
from textual import events
from textual.containers import Container, Vertical, VerticalScroll
from textual.widget import Widget
from textual.widgets import Static

from workbench.display.text import one_line
from workbench.tui.composer.context import ComposerContext
from workbench.tui.composer.entry import Choice, Entry, Spec
from workbench.tui.composer.menu import take
from workbench.tui.composer.screen import ComposerScreen, Frame
from workbench.tui.text import DIM, Part, content, spread
from workbench.tui.widgets.rows import Rows
from workbench.values import Json

_WIDEST_LABEL = 26


class FormScreen(ComposerScreen):
    SUBMITS = "save"

    def __init__(self, shop: ComposerContext, specs: Sequence[Spec], data: Json, view: Widget, view_title: str) -> None:
        super().__init__(shop)
        self.entries = {spec.key: Entry(spec, value_at(data, spec.key)) for spec in specs}
        self.entry = next(iter(self.entries.values()))
        self.remarks = Static(id="remarks")
        self.remarks.display = False
        self.view_frame = Frame(view, id="view", title=view_title)
        self._about, self._list = Static(id="about"), Rows(self._draw, self._point_at)
        self._guide = Frame(self._about, self._list, id="guide")
        self._side = Vertical(self._guide, self.view_frame, id="side")
        self._offers: list[Choice] = []
        self._offered_for: tuple[Entry, str] | None = None
        self._list.can_focus = view.can_focus = False

    @property
    def is_changed(self) -> bool:
        return any(entry.is_changed for entry in self.entries.values())

    @property
    def is_typing(self) -> bool:
        return True

    def body(self) -> Widget:
        fields = VerticalScroll(*self.entries.values(), can_focus=False)
        return Container(Frame(fields, self.remarks, id="fields", is_current=True), self._side)

    def hints(self) -> dict[str, str]:
        enter = "next" if self.entry is not self._shown[-1] else self.SUBMITS
        enter = "take it" if self._list.cursor is not None else "new line" if self._breaks_line else enter
        return {"save": self.SUBMITS, "open": enter, "next_field": "next field"} | (
            {"down": "choose"} if self._offers else {}
        )

    def typed(self, key: str) -> str:
        return self.entries[key].box.text.strip()

    def read(self) -> tuple[dict[str, Json], dict[str, str]]:
        """The values of the fields that were changed (None for an emptied one), and why any cannot be read."""
        values, faults = {}, {}
        for key, entry in self.entries.items():
            if entry.is_changed or (entry.spec.is_required and not self.typed(key)):
                try:
                    values[key] = entry.read()
                except ValueError as error:
                    faults[key] = str(error)
        return values, faults

    def go_to(self, entry: Entry) -> None:
        self.entry = entry
        self.set_focus(entry.box, scroll_visible=False)
        self.call_after_refresh(entry.scroll_visible, animate=False)
        self.offer()

    def offer(self, *, afresh: bool = False) -> None:
        entry = self.entry
        if afresh or self._offered_for != (entry, entry.box.text):
            if self._offered_for is None or self._offered_for[0] is not entry:
                for each in self.entries.values():
                    each.label.set_class(each is entry, "-current")
                self._guide.retitle(entry.spec.label)
                self._about.update(content(entry.spec.about))
            self._offered_for = entry, entry.box.text
            self._offers, cursor = entry.offers()
            self._list.show(len(self._offers), cursor)
            self._side.set_class(not self._offers, "-bare")
            self._list.scroll_home(animate=False)
        self.sync_bars()

    async def catch_up(self) -> None:
        await self.entry.box.catch_up()
        self.offer()

    def on_mount(self) -> None:
        self.go_to(self.entry)

    def on_descendant_focus(self) -> None:
        """The mouse has moved the focus."""
        self.entry = next((entry for entry in self.entries.values() if entry.box is self.focused), self.entry)
        self.offer()

    def on_text_area_changed(self) -> None:
        self.offer()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self._list and self._list.cursor is not None:
            self.app.call_later(self.action_act, "open")

    def do_next_field(self, by: int = 1) -> None:
        shown = self._shown
        self.go_to(shown[(shown.index(self.entry) + by) % len(shown)])

    def do_previous_field(self) -> None:
        self.do_next_field(-1)

    def do_down(self) -> None:
        box = self.entry.box
        if self._offers and self._list.cursor != len(self._offers) - 1:
            self._list.move(1)
        elif not self._offers and not box.navigator.is_last_wrapped_line(box.cursor_location):
            box.action_cursor_down()
        else:
            self.do_next_field()

    def do_up(self) -> None:
        box = self.entry.box
        if self._list.cursor is not None:
            self._list.show(len(self._offers), self._list.cursor - 1 if self._list.cursor else None)
        elif not box.navigator.is_first_wrapped_line(box.cursor_location):
            box.action_cursor_up()
        else:
            self.do_previous_field()

    async def do_open(self) -> None:
        if self._list.cursor is not None:
            choice = self._offers[self._list.cursor]
            if choice.step:
                await take(self.app, choice.step)
            else:
                self.entry.put(choice.text or choice.label)
                self.offer(afresh=True)
        elif self._breaks_line:
            self.entry.box.break_line()
        elif self.entry is self._shown[-1]:
            await self.do_save()
        else:
            self.do_next_field()

    async def do_save(self) -> None:
        await self.save(self.close)

    @property
    def _shown(self) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.styles.display != "none"]

    @property
    def _breaks_line(self) -> bool:
        return self.entry.spec.notation.is_tall and bool(self.entry.box.text.strip())

    def _point_at(self, number: int) -> None:
        self._list.show(len(self._offers), number)

    def _draw(self, number: int, width: int) -> list[Part]:
        choice = self._offers[number]
        label = one_line(choice.label, width)
        widest = min(_WIDEST_LABEL, max(cell_len(each.label[:_WIDEST_LABEL]) for each in self._offers))
        about = " " * max(2, widest + 2 - cell_len(label)) + choice.about
        return spread([Part(label, "green" if choice.step else "cyan"), Part(about, DIM)], [], width)


def value_at(data: Json, key: str) -> Json:
    for name in key.split("."):
        data = data.get(name) if isinstance(data, Mapping) else None
    return data
