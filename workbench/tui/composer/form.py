"""A screen of fields. Beside them are the choices for the current field, and a preview of what they make."""

from collections.abc import Mapping, Sequence

from rich.cells import cell_len
from textual import events
from textual.containers import Container, Vertical, VerticalScroll
from textual.widget import Widget
from textual.widgets import Static

from workbench.display.text import one_line
from workbench.tui.composer.context import ComposerContext
from workbench.tui.composer.entry import Choice, FieldSpec, FormEntry
from workbench.tui.composer.menu import run_callback
from workbench.tui.composer.screen import ComposerScreen, Frame
from workbench.tui.text import DIM, Part, content, spread
from workbench.tui.widgets.rows import Rows
from workbench.values import Json

_WIDEST_LABEL = 26


class FormScreen(ComposerScreen):
    """The base of every form. It moves between fields and offers choices; subclasses say what saving does."""

    SUBMITS = "save"
    """The word for submitting the form, in the bottom line."""

    def __init__(
        self, context: ComposerContext, specs: Sequence[FieldSpec], data: Json, view: Widget, view_title: str
    ) -> None:
        super().__init__(context)
        self.entries = {spec.key: FormEntry(spec, value_at(data, spec.key)) for spec in specs}
        self.entry = next(iter(self.entries.values()))
        self.remarks = Static(id="remarks")
        self.remarks.display = False
        self.view_frame = Frame(view, id="view", title=view_title)
        self._about = Static(id="about")
        self._list = Rows(self._draw, self._point_at)
        self._guide = Frame(self._about, self._list, id="guide")
        self._side = Vertical(self._guide, self.view_frame, id="side")
        self._offers: list[Choice] = []
        self._offered_entry: FormEntry | None = None
        self._offered_text = ""
        self._list.can_focus = False
        view.can_focus = False

    @property
    def is_changed(self) -> bool:
        """Whether any field has been changed."""
        return any(entry.is_changed for entry in self.entries.values())

    @property
    def is_typing(self) -> bool:
        """The focus is always in a text box."""
        return True

    def body(self) -> Widget:
        """Put the fields beside the choices and the preview."""
        fields = VerticalScroll(*self.entries.values(), can_focus=False)
        return Container(Frame(fields, self.remarks, id="fields", is_current=True), self._side)

    def hints(self) -> dict[str, str]:
        """Name the form's keys, with what `enter` would do now."""
        if self._list.cursor is not None:
            enter = "take it"
        elif self._breaks_line:
            enter = "new line"
        elif self.entry is self._shown[-1]:
            enter = self.SUBMITS
        else:
            enter = "next"
        hints = {"save": self.SUBMITS, "open": enter, "next_field": "next field"}
        if self._offers:
            hints["down"] = "choose"
        return hints

    def typed(self, key: str) -> str:
        """Return the text of a field without the space around it."""
        return self.entries[key].box.text.strip()

    def read(self) -> tuple[dict[str, Json], dict[str, str]]:
        """Return the values of the changed fields (None for an emptied one), and why any field cannot be read."""
        values, faults = {}, {}
        for key, entry in self.entries.items():
            if entry.is_changed or (entry.spec.is_required and not self.typed(key)):
                try:
                    values[key] = entry.read()
                except ValueError as error:
                    faults[key] = str(error)
        return values, faults

    def go_to(self, entry: FormEntry) -> None:
        """Make a field the current one."""
        self.entry = entry
        self.set_focus(entry.box, scroll_visible=False)
        self.call_after_refresh(entry.scroll_visible, animate=False)
        self.offer()

    def offer(self, *, afresh: bool = False) -> None:
        """List the choices for the current field if it or its text has changed, or in any case if `afresh`."""
        entry = self.entry
        has_moved = entry is not self._offered_entry
        if has_moved:
            for other in self.entries.values():
                other.label.set_class(other is entry, "-current")
            self._guide.retitle(entry.spec.label)
            self._about.update(content(entry.spec.about))
        if afresh or has_moved or entry.box.text != self._offered_text:
            self._offered_entry = entry
            self._offered_text = entry.box.text
            self._offers, cursor = entry.offers()
            self._list.show(len(self._offers), cursor)
            self._side.set_class(not self._offers, "-bare")
            self._list.scroll_home(animate=False)
        self.sync_bars()

    async def catch_up(self) -> None:
        """Wait for pending keys to reach the current field, and update its choices."""
        await self.entry.box.catch_up()
        self.offer()

    def on_mount(self) -> None:
        """Focus the first field."""
        self.go_to(self.entry)

    def on_descendant_focus(self) -> None:
        """Follow the focus when the mouse moves it to another field."""
        self.entry = next((entry for entry in self.entries.values() if entry.box is self.focused), self.entry)
        self.offer()

    def on_text_area_changed(self) -> None:
        """Narrow the choices to what has been typed."""
        self.offer()

    def on_click(self, event: events.Click) -> None:
        """Take the choice that was clicked."""
        if event.widget is self._list and self._list.cursor is not None:
            self.app.call_later(self.action_act, "open")

    def do_next_field(self, by: int = 1) -> None:
        """Go to the next field, or from the last to the first."""
        shown = self._shown
        self.go_to(shown[(shown.index(self.entry) + by) % len(shown)])

    def do_previous_field(self) -> None:
        """Go to the previous field, or from the first to the last."""
        self.do_next_field(-1)

    def do_down(self) -> None:
        """Move down through the choices or the lines of text, and then on to the next field."""
        box = self.entry.box
        if self._offers and self._list.cursor != len(self._offers) - 1:
            self._list.move(1)
        elif not self._offers and not box.navigator.is_last_wrapped_line(box.cursor_location):
            box.action_cursor_down()
        else:
            self.do_next_field()

    def do_up(self) -> None:
        """Move up through the choices and the lines of text, and then on to the previous field."""
        box = self.entry.box
        if self._list.cursor == 0:
            self._list.show(len(self._offers), None)
        elif self._list.cursor is not None:
            self._list.show(len(self._offers), self._list.cursor - 1)
        elif not box.navigator.is_first_wrapped_line(box.cursor_location):
            box.action_cursor_up()
        else:
            self.do_previous_field()

    async def do_open(self) -> None:
        """Handle `enter`: take the selected choice, break the line, submit the form or go to the next field."""
        if self._list.cursor is not None:
            choice = self._offers[self._list.cursor]
            if choice.step:
                await run_callback(self.app, choice.step)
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
        """Submit the form and close it."""
        await self.save(self.close)

    @property
    def _shown(self) -> list[FormEntry]:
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
    """Return the value at a dotted path, or None if there is none."""
    for name in key.split("."):
        if not isinstance(data, Mapping):
            return None
        data = data.get(name)
    return data
