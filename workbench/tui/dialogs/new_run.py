"""Starts a run: its input, with samples and earlier inputs to choose from."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Button, Checkbox, Static

from workbench.definitions.models import Agent
from workbench.display.text import one_line
from workbench.errors import WorkbenchError
from workbench.records.workspace import Listed
from workbench.tui.dialogs.form import Editor, ErrorMessage, Form, Picker
from workbench.tui.render.trail import preview
from workbench.tui.state.attaching import paths_in
from workbench.tui.state.operations import Operations, Request
from workbench.tui.text import BREAKPOINT, DIM, Part, content, spread
from workbench.tui.widgets.field import Field
from workbench.tui.widgets.rows import Rows
from workbench.tui.widgets.tickbox import Tickbox
from workbench.values import Json


class NewRun(ModalScreen[Request]):
    """The dialog that starts a run. If the run is refused, it stays open with the input."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "close", priority=True),
        Binding("enter", "start"),
        Binding("ctrl+t", "toggle_stub", priority=True),
        Binding("up", "recall(-1)", priority=True),
        Binding("down", "recall(1)", priority=True),
    ]

    DEFAULT_CSS = """
    NewRun #attach { height: 1; Static { width: 8; } Field { width: 1fr; } }
    """

    def __init__(
        self, listed: Listed, agent: Agent, operations: Operations, demo: bool, earlier: Request | None
    ) -> None:
        super().__init__()
        self._agent = agent
        self._operations = operations
        self._demo = demo
        self._earlier = earlier
        example = listed.example
        self._samples: list[Json] = example.inputs if example and example.agent == agent.name else []
        self._offers = list(self._samples)
        self._untouched: Json = None
        """What the form held when it was last filled in for the user."""
        self._is_starting = False
        self._form = Form(agent.input_schema)
        self._list = Rows(self._draw, self._take)
        self._caption = Static(classes="caption")
        self._refusal = ErrorMessage()
        self._paths = Field(placeholder="paths of files, or drop them here")
        kept = earlier.attach if earlier else ()
        names = one_line(", ".join(file.name for file in kept), 48)
        self._keep = Tickbox(content(f"Attach again: {names}"), bool(kept), compact=True)
        self._keep.display = bool(kept)
        is_stubbed = bool(earlier and earlier.stub)
        is_scripted = bool(example) and not is_stubbed and (demo or bool(earlier and earlier.scripted))
        self._scripted = Tickbox(
            "Use the example's scripted replies, not a model", is_scripted, id="scripted", compact=True
        )
        self._scripted.display = bool(example) and not demo
        self._stub = Tickbox("Use stubs: placeholder replies, and no tool acts (ctrl+t)", is_stubbed, compact=True)

    def compose(self) -> ComposeResult:
        """Lay out the input form, the inputs on offer, the options and the buttons."""
        with VerticalScroll(classes="dialog", can_focus=False) as dialog:
            title = f"New run · {self._agent.name}"
            dialog.border_title = content(f"{title} · scripted" if self._demo else title)
            dialog.border_subtitle = "enter run · ctrl+o new line · esc close"
            yield Static(content(one_line(self._agent.description or "What should it work on?", 210)))
            yield from (self._form, self._caption, self._list)
            with Vertical(id="options"):
                yield from (self._scripted, self._stub, self._keep)
                yield Horizontal(Static("Attach"), self._paths, id="attach")
                if breaks := self._operations.breaks_for(self._agent.name):
                    yield Static(content(f"{BREAKPOINT.text} It pauses before {', '.join(breaks)}."), id="breaks")
            yield self._refusal
            with Horizontal(classes="buttons"):
                yield Button("Run", "primary", compact=True, action="screen.start")
                yield Button("Close", compact=True, action="screen.close")

    def on_mount(self) -> None:
        """Fill in the form, and look for earlier inputs."""
        self._show_offers()
        if self._demo and self._samples and not self._earlier:
            self._take(0)
        else:
            self._fill(self._earlier.input if self._earlier else None)
        self.set_focus(self._form.first)
        self.run_worker(self._recall())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Keep the arrows from replacing what the user has typed, and `escape` from closing too much."""
        if action == "close":  # an open list takes the key itself
            return not any(picker.expanded for picker in self.query(Picker))
        if action != "recall" or self.focused is self._list:
            return True
        try:
            return bool(self._offers) and isinstance(self.focused, Editor) and self._form.read() == self._untouched
        except WorkbenchError:
            return False

    def action_close(self) -> None:
        """Close the dialog, unless a run is being started."""
        if not self._is_starting:
            self.dismiss()

    def action_recall(self, by: int) -> None:
        """Fill in the next or the previous input on offer."""
        self._list.move(by)

    def action_toggle_stub(self) -> None:
        """Switch stubs on or off."""
        self._stub.toggle()

    def on_checkbox_changed(self, event: Checkbox.Changed) -> None:
        """Untick the other box, as replies come from a script or from stubs but never from both."""
        if event.value and event.checkbox is not self._keep:
            other = self._scripted if event.checkbox is self._stub else self._stub
            other.value = False

    async def on_editor_submitted(self) -> None:
        """Start the run when `enter` is pressed in a field."""
        await self.action_start()

    async def on_input_submitted(self, event: Field.Submitted) -> None:
        """Start the run when `enter` is pressed among the paths to attach."""
        if event.input is self._paths:
            await self.action_start()

    async def action_start(self) -> None:
        """Start the run and close the dialog, or show why it was refused."""
        if self._is_starting:
            return
        self._is_starting = True
        try:
            kept = self._earlier.attach if self._earlier and self._keep.value else ()
            files = (*kept, *paths_in(self._paths.value))
            request = Request(
                self._agent.name,
                self._form.read(),
                self._demo or self._scripted.value,
                stub=self._stub.value,
                attach=files,
            )
            await self._operations.start(request)
        except WorkbenchError as error:
            self._is_starting = False
            self._refusal.show_error(error)
        else:
            self.dismiss(request)

    async def _recall(self) -> None:
        try:
            earlier = await self._operations.earlier_inputs(self._agent.name)
        except WorkbenchError as error:
            self._refusal.show_error(error)
            return
        for given in earlier:
            if given not in self._offers:
                self._offers.append(given)
        self._show_offers()

    def _show_offers(self) -> None:
        self._caption.display = self._list.display = bool(self._offers)
        known = "The script knows these" if self._demo and self._samples else "Or take one of these"
        self._caption.update(f"{known} (↑↓ choose):")
        self._list.show(len(self._offers), self._list.cursor)

    def _take(self, number: int) -> None:
        self._list.show(len(self._offers), number)
        self._fill(self._offers[number])

    def _fill(self, value: Json) -> None:
        self._form.fill(value)
        self._untouched = self._form.read()

    def _draw(self, number: int, width: int) -> list[Part]:
        kind = "sample" if number < len(self._samples) else "earlier"
        return spread([Part(preview(self._offers[number], width))], [Part(kind, DIM)], width)
