"""The input of a run: one box of text, or a field for each property of the agent's `input_schema`."""

import contextlib
import json
from collections.abc import Iterator

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Select, Static

from workbench.display.text import one_line, safe
from workbench.errors import WorkbenchError
from workbench.tui.text import content
from workbench.tui.widgets.area import Area, too_long
from workbench.values import Json, JsonObject, parse_json

_NEW_LINE_KEYS = ("shift+enter", "alt+enter", "ctrl+o")
_LONGEST_REFUSAL = 1500
_LEFT_OUT = object()


class Refusal(Static):
    """Why a dialog is still open."""

    def __init__(self) -> None:
        super().__init__(classes="refusal")
        self.display = False

    def tell(self, error: WorkbenchError) -> None:
        self.display = True
        self.update(content(str(error)[:_LONGEST_REFUSAL]))
        self.call_after_refresh(self.scroll_visible)


class Editor(Area):
    class Submitted(Message):
        pass

    def __init__(self, schema: JsonObject, classes: str = "") -> None:
        kinds = schema.get("type", [])
        self._kinds = {kinds} if isinstance(kinds, str) else set(kinds)
        hint = "" if self._kinds <= {"string", "null"} else " or ".join(sorted(self._kinds))
        hint += ", as JSON" if self._kinds & {"array", "object"} else ""
        super().__init__(hint, classes)
        self._hint = hint
        self._given: tuple[str, Json] = ("", _LEFT_OUT)

    def fill(self, value: Json) -> None:
        """Until it is edited, the value is given back exactly, whatever had to be left out to show it."""
        text = "" if value is _LEFT_OUT else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        notice = too_long(text)
        self.text, self.placeholder = ("", notice) if notice else (safe(text), content(self._hint))
        self._given = self.text, value

    def read(self, name: str) -> Json:
        text = self.text
        if text == self._given[0]:
            return self._given[1]
        if not text.strip():
            return _LEFT_OUT
        if not self._kinds:
            with contextlib.suppress(ValueError):
                return parse_json(text) if text.lstrip()[0] in "{[" else text
        if not self._kinds or "string" in self._kinds:
            return text
        try:
            return parse_json(text)
        except ValueError:
            raise WorkbenchError(f"{name} takes the type {self._hint}. {one_line(text, 40)!r} is not that.") from None

    async def on_key(self, event: events.Key) -> None:
        if event.key == "enter" or event.key in _NEW_LINE_KEYS:
            event.prevent_default().stop()
            if event.key == "enter":
                # Keys that are typed just behind must not change the text before the dialog has read it.
                self.read_only = True
                self.screen.post_message(self.Submitted())
                self.screen.call_later(setattr, self, "read_only", False)
            else:
                self.replace("\n", *self.selection, maintain_selection_offset=False)


class Picker(Select[int]):
    def __init__(self, values: list[Json]) -> None:
        super().__init__([(content(one_line(value, 60)), n) for n, value in enumerate(values)], compact=True)
        self._values = values

    def fill(self, value: Json) -> None:
        self.value = self._values.index(value) if value in self._values else self.NULL

    def read(self, _name: str) -> Json:
        return _LEFT_OUT if self.selection is None else self._values[self.selection]


class Form(Vertical):
    def __init__(self, schema: JsonObject | None) -> None:
        super().__init__()
        self._schema = schema = schema or {}
        described = schema.get("properties", {}) if schema.get("type") == "object" else {}
        self._properties = {name: about if isinstance(about, dict) else {} for name, about in described.items()}
        self._fields = {name: _field_for(about) for name, about in self._properties.items()}
        self._whole = None if self._fields else Editor(schema, "-whole")
        self._others: JsonObject = {}

    def compose(self) -> ComposeResult:
        yield from [self._whole] if self._whole else self._captioned()

    @property
    def first(self) -> Widget:
        return self._whole or next(iter(self._fields.values()))

    def fill(self, value: Json) -> None:
        """None gives the schema's defaults."""
        if self._whole:
            self._whole.fill(_LEFT_OUT if value is None else value)
            self._whole.select_all()
            return
        defaults = {name: about["default"] for name, about in self._properties.items() if "default" in about}
        given = value if isinstance(value, dict) else defaults
        self._others = {name: item for name, item in given.items() if name not in self._fields}
        for name, field in self._fields.items():
            field.fill(given.get(name, _LEFT_OUT))

    def read(self) -> Json:
        """Raises WorkbenchError if a field cannot be understood."""
        if self._whole:
            return "" if (value := self._whole.read("The input")) is _LEFT_OUT else value
        values = {name: field.read(name) for name, field in self._fields.items()}
        return {name: value for name, value in values.items() if value is not _LEFT_OUT} | self._others

    def _captioned(self) -> Iterator[Widget]:
        for name, field in self._fields.items():
            optional = "" if name in self._schema.get("required", ()) else " (optional)"
            about = one_line(self._properties[name].get("description", ""), 140)
            yield Static(content(name + optional + (about and f": {about}")), classes="caption")
            yield field


def _field_for(schema: JsonObject) -> Editor | Picker:
    if schema.get("enum"):
        return Picker(schema["enum"])
    return Picker([True, False]) if schema.get("type") == "boolean" else Editor(schema)
