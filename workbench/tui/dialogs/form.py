"""The input of a run: one box of text, or a field for each property of the agent's `input_schema`."""

import contextlib
import json
from collections.abc import Mapping

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Select, Static

from workbench.display.text import one_line
from workbench.errors import WorkbenchError
from workbench.tui.text import content
from workbench.tui.widgets.area import MessageBox, too_long_notice, with_plain_line_ends
from workbench.values import Json, JsonObject, as_text, parse_json

_LONGEST_ERROR = 1500
_LEFT_OUT = object()
"""The value of an empty field. None will not do, as a field can hold null."""


class ErrorMessage(Static):
    """This shows the error that keeps a dialog open. It is hidden until there is one."""

    def __init__(self) -> None:
        super().__init__(classes="error-message")
        self.display = False

    def show_error(self, error: WorkbenchError) -> None:
        """Show the error, and scroll to it."""
        self.display = True
        self.update(content(str(error)[:_LONGEST_ERROR]))
        self.call_after_refresh(self.scroll_visible)


class Editor(MessageBox):
    """An editor is a text box for a value of a JSON schema."""

    class Submitted(Message):
        """The user has pressed enter in an editor."""

    def __init__(self, schema: JsonObject, classes: str = "") -> None:
        types = schema.get("type", [])
        self._types: set[str] = {types} if isinstance(types, str) else set(types)
        self._hint = _type_hint(self._types)
        super().__init__(self._hint, classes)
        self._filled_text = ""
        self._filled_value: Json = _LEFT_OUT

    def fill(self, value: Json) -> None:
        """Show a value. Until the text is edited, `read` returns that exact value, even if it could not be shown."""
        if value is _LEFT_OUT:
            text = ""
        elif isinstance(value, str):
            text = value
        else:
            text = json.dumps(value, ensure_ascii=False)
        if notice := too_long_notice(text):
            self.text = ""
            self.placeholder = notice
        else:
            self.text = with_plain_line_ends(text)
            self.placeholder = content(self._hint)
        self._filled_text = self.text
        self._filled_value = value

    def read(self, name: str) -> Json:
        """Return the value. Raises WorkbenchError, which calls the field `name`, if the text cannot be parsed."""
        text = self.text
        if text == self._filled_text:
            return self._filled_value
        if not text.strip():
            return _LEFT_OUT
        if not self._types and text.lstrip().startswith(("{", "[")):
            with contextlib.suppress(ValueError):
                return parse_json(text)
        if not self._types or "string" in self._types:
            return text
        try:
            return parse_json(text)
        except ValueError:
            raise WorkbenchError(f"{name} takes the type {self._hint}. {one_line(text, 40)!r} is not that.") from None

    @property
    def whole_text(self) -> str:
        """The text, also if it was too long to be put in the box."""
        if self.text or self._filled_text or self._filled_value is _LEFT_OUT:
            return self.text
        return as_text(self._filled_value)

    def take(self, text: str) -> None:
        """Put a text in the box as if it had been typed. One that is too long for that is kept out of sight."""
        if too_long_notice(text) and "string" in self._types:
            self.fill(text)
        else:
            self.put(text)

    async def on_key(self, event: events.Key) -> None:
        """Submit on enter."""
        if event.key == "enter":
            event.prevent_default().stop()
            # Keys that are typed just afterwards must not change the text before the dialog has read it.
            self.read_only = True
            self.screen.post_message(self.Submitted())
            self.screen.call_later(setattr, self, "read_only", False)


def _type_hint(types: set[str]) -> str:
    """Name the types that a field takes. Plain text needs no hint."""
    if types <= {"string", "null"}:
        return ""
    hint = " or ".join(sorted(types))
    if types & {"array", "object"}:
        hint += ", as JSON"
    return hint


class Picker(Select[int]):
    """A picker is a drop-down list of the values that a field allows."""

    def __init__(self, values: list[Json]) -> None:
        super().__init__([(content(one_line(value, 60)), n) for n, value in enumerate(values)], compact=True)
        self._values = values

    def fill(self, value: Json) -> None:
        """Select the value, or nothing if it is not in the list."""
        if value in self._values:
            self.value = self._values.index(value)
        else:
            self.value = self.NULL

    def read(self, _name: str) -> Json:
        """Return the selected value."""
        if self.selection is None:
            return _LEFT_OUT
        return self._values[self.selection]


class Form(Vertical):
    """A form edits a value of a JSON schema, with a field for each property or one box for the whole."""

    def __init__(self, schema: JsonObject | None) -> None:
        super().__init__()
        self._schema = schema or {}
        self._properties = _properties_of(self._schema)
        self._fields = {name: _field_for(about) for name, about in self._properties.items()}
        self._whole = None if self._fields else Editor(self._schema, "-whole")
        """The one box for the whole value, if there are no fields."""
        self._others: JsonObject = {}
        """Filled-in properties that have no field. They are given back unchanged."""

    def compose(self) -> ComposeResult:
        """Lay out the one box, or each field under its caption."""
        if self._whole:
            yield self._whole
        for name, field in self._fields.items():
            yield Static(content(self._caption(name)), classes="caption")
            yield field

    @property
    def first(self) -> Widget:
        """Return the field that should have the focus first."""
        return self._whole or next(iter(self._fields.values()))

    def fill(self, value: Json, *, to_amend: bool = False) -> None:
        """Show a value. With None, the fields take the schema's defaults.

        Typing replaces the text of a single box, unless the value is there `to_amend`: then it goes on at the end.
        """
        if self._whole:
            self._whole.fill(_LEFT_OUT if value is None else value)
            if to_amend:
                self._whole.move_cursor(self._whole.document.end)
            else:
                self._whole.select_all()
            return
        defaults = {name: about["default"] for name, about in self._properties.items() if "default" in about}
        given = value if isinstance(value, dict) else defaults
        self._others = {name: item for name, item in given.items() if name not in self._fields}
        for name, field in self._fields.items():
            field.fill(given.get(name, _LEFT_OUT))
            if to_amend and isinstance(field, Editor):
                field.move_cursor(field.document.end)

    def read(self) -> Json:
        """Return the value, without the fields that are empty. Raises WorkbenchError if a field cannot be parsed."""
        if self._whole:
            value = self._whole.read("The input")
            return "" if value is _LEFT_OUT else value
        values = {name: field.read(name) for name, field in self._fields.items()}
        return {name: value for name, value in values.items() if value is not _LEFT_OUT} | self._others

    def entries(self) -> JsonObject:
        """Return what stands in each field, whether or not it can be parsed, for `restore`."""
        return {
            name: field.whole_text if isinstance(field, Editor) else field.selection
            for name, field in self._named.items()
        }

    def restore(self, entries: Mapping[str, Json]) -> None:
        """Put back what `entries` gave."""
        for name, field in self._named.items():
            if isinstance(field, Picker):
                field.value = field.NULL if entries[name] is None else entries[name]
            elif entries[name] != field.whole_text:
                field.take(entries[name])

    @property
    def _named(self) -> Mapping[str, Editor | Picker]:
        return {"text": self._whole} if self._whole else self._fields

    def _caption(self, name: str) -> str:
        caption = name
        if name not in self._schema.get("required", ()):
            caption += " (optional)"
        if description := one_line(self._properties[name].get("description", ""), 140):
            caption += f": {description}"
        return caption


def _properties_of(schema: JsonObject) -> dict[str, JsonObject]:
    """Return the schema of each property of an object. A schema that is only true or false counts as empty."""
    if schema.get("type") != "object":
        return {}
    return {name: about if isinstance(about, dict) else {} for name, about in schema.get("properties", {}).items()}


def _field_for(schema: JsonObject) -> Editor | Picker:
    if schema.get("enum"):
        return Picker(schema["enum"])
    if schema.get("type") == "boolean":
        return Picker([True, False])
    return Editor(schema)
