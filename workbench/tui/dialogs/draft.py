"""The dialogs in which a person edits a question's draft or writes feedback, beside what it is about."""

from collections.abc import Callable, Mapping
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Button

from workbench.api.client import Client
from workbench.display.text import one_line
from workbench.errors import WorkbenchError
from workbench.records.answers import UNCHANGED, same_value
from workbench.records.results import Question
from workbench.records.state import RunState
from workbench.tui.composer.editor import edit_text
from workbench.tui.dialogs.form import Editor, ErrorMessage, Form
from workbench.tui.render.blocks import Block
from workbench.tui.render.question import draft_section, message_blocks
from workbench.tui.state.inbox import Inbox
from workbench.tui.text import content
from workbench.tui.widgets.reading import Reading
from workbench.values import Json, JsonObject

_JSON_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}


class DraftDialog(ModalScreen[None]):
    """This is a form beside a page. Whatever stands in the form when it is closed is there when it is next opened."""

    # With priority, the keys that follow wait until these have taken effect.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "close", priority=True),
        Binding("enter", "in_box('keep')", priority=True),
        Binding("ctrl+g", "in_box('editor')", priority=True),
        Binding("ctrl+r", "reset", priority=True),
        Binding("pagedown", "turn_page(1)", priority=True),
        Binding("pageup", "turn_page(-1)", priority=True),
    ]

    def __init__(self, title: str, verb: str, beside: list[Block], schema: JsonObject) -> None:
        super().__init__()
        self._heading = title
        self._verb = verb
        self._beside = beside[1:]  # without the blank line above its first heading
        self._page = Reading("pagedown")
        self._form = Form(schema)
        self._error = ErrorMessage()
        self._opened_with: JsonObject = {}
        self._when_kept: Callable[[], None] = lambda: None
        self._starts_in_editor = False

    def when_kept_call(self, when_kept: Callable[[], None], *, in_editor: bool = False) -> None:
        """Say what to do once the form has been accepted, and whether to go straight to the user's editor."""
        self._when_kept = when_kept
        self._starts_in_editor = in_editor

    def contents(self) -> tuple[Json, Mapping[str, Json] | None]:
        """Return the value to begin with, and the entries of a form that was closed halfway, if any."""
        raise NotImplementedError

    def original(self) -> Json:
        """Return the value as it was before the user wrote anything."""
        raise NotImplementedError

    def keep_unfinished(self, entries: JsonObject | None) -> None:
        """Keep the entries of a form that is closed halfway."""
        raise NotImplementedError

    async def keep(self, value: Json) -> None:
        """Keep the form's value. Raises WorkbenchError if it will not do."""
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        """Lay out the page, the form and the buttons."""
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = content(self._heading)
            keys = f"enter {self._verb.lower()} · ctrl+o new line · ctrl+g $EDITOR · ctrl+r reset · esc close"
            dialog.border_subtitle = content(keys)
            with Horizontal(id="halves"):
                yield self._page
                yield VerticalScroll(self._form, id="writing", can_focus=False)
            yield self._error
            with Horizontal(classes="buttons"):
                yield Button(content(self._verb), "primary", compact=True, action="screen.keep")
                yield Button("Close", compact=True, action="screen.close")

    def on_mount(self) -> None:
        """Fill the page and the form."""
        self._page.display = bool(self._beside)
        self._page.show(self._beside)
        value, unfinished = self.contents()
        self._form.set_class(self._form.first.has_class("-whole"), "-single")
        self._form.fill(value, to_amend=True)
        self._opened_with = self._form.entries()
        if unfinished:
            self._form.restore(unfinished)
        self.set_focus(self._form.first)
        if self._starts_in_editor:
            self.app.call_later(self.action_in_box, "editor")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Leave enter to a button or a list that has the focus."""
        return action != "in_box" or isinstance(self.focused, Editor)

    async def action_in_box(self, what: str) -> None:
        """Keep the form, or hand the text box that has the focus to the user's editor."""
        box = self.focused
        if not isinstance(box, Editor):
            return
        await box.catch_up()
        if what == "keep":
            await self.action_keep()
            return
        try:
            await edit_text(self.app, box.whole_text, box.take)
        except WorkbenchError as error:
            self._error.show_error(error)

    async def action_keep(self) -> None:
        """Close the dialog if the form's value is accepted, or else show why not."""
        try:
            await self.keep(self._form.read())
        except WorkbenchError as error:
            self._error.show_error(error)
            return
        self.keep_unfinished(None)
        if self.is_active:
            self.dismiss()
            self._when_kept()

    async def action_close(self) -> None:
        """Close the dialog. What was typed is kept, but is not part of an answer."""
        if isinstance(self.focused, Editor):
            await self.focused.catch_up()
        entries = self._form.entries()
        self.keep_unfinished(None if entries == self._opened_with else entries)
        self.dismiss()

    def action_reset(self) -> None:
        """Put back what was there before the user wrote anything."""
        self._form.fill(self.original(), to_amend=True)

    def action_turn_page(self, by: int) -> None:
        """Scroll the page beside the form."""
        self._page.move(by * self._page.page)


class ValueDialog(DraftDialog):
    """This edits a question's draft, its form, or the arguments of the call that it is about."""

    def __init__(
        self, inbox: Inbox, question: Question, run: RunState | None, client: Client, then: str | None
    ) -> None:
        """`then` is the answer that is given once the value is accepted, if any."""
        self._inbox = inbox
        self._question = question
        self._client = client
        self._answer = then or question.options[0]
        title = f"Arguments of {question.about['tool']}" if question.about else one_line(question.question, 60)
        verb = one_line(then, 20).capitalize() if then else "Keep"
        super().__init__(title, verb, message_blocks(question, run), _form_schema(question.schema, question.draft))

    def contents(self) -> tuple[Json, Mapping[str, Json] | None]:
        """Return the draft as the user last left it."""
        typed = self._inbox.typed(self._question)
        return self.original() if typed.value is UNCHANGED else typed.value, typed.unfinished_value

    def original(self) -> Json:
        """Return the question's own draft."""
        return self._question.draft

    def keep_unfinished(self, entries: JsonObject | None) -> None:
        """Keep an edit that was left halfway."""
        self._inbox.keep(self._question, self._inbox.typed(self._question)._replace(unfinished_value=entries))

    async def keep(self, value: Json) -> None:
        """Keep the value, if the question would accept it."""
        question = self._question
        if isinstance(value, dict) and isinstance(question.draft, dict):
            # A form leaves out an empty field, but a text that must be there has only been emptied.
            for name in (question.schema or {}).get("required", question.draft):
                if isinstance(question.draft.get(name), str):
                    value.setdefault(name, "")
        await self._client.check_answer(question.token, self._answer, value=value)
        kept = UNCHANGED if same_value(value, question.draft) else value
        self._inbox.keep(question, self._inbox.typed(question)._replace(value=kept))


class FeedbackDialog(DraftDialog):
    """This takes the words that go with an answer, such as what to do better or why a call is denied."""

    def __init__(self, inbox: Inbox, question: Question, run: RunState | None) -> None:
        self._inbox = inbox
        self._question = question
        title = "Your reason" if question.about else "Your feedback"
        beside = draft_section(question, inbox.typed(question).value) + message_blocks(question, run)
        super().__init__(f"{title}, to go with the answer that you choose next", "Keep", beside, {"type": "string"})

    def contents(self) -> tuple[Json, Mapping[str, Json] | None]:
        """Return the feedback as the user last left it."""
        typed = self._inbox.typed(self._question)
        return typed.feedback, typed.unfinished_feedback

    def original(self) -> Json:
        """Return no feedback."""
        return ""

    def keep_unfinished(self, entries: JsonObject | None) -> None:
        """Keep feedback that was left halfway."""
        self._inbox.keep(self._question, self._inbox.typed(self._question)._replace(unfinished_feedback=entries))

    async def keep(self, value: Json) -> None:
        """Keep the feedback."""
        self._inbox.keep(self._question, self._inbox.typed(self._question)._replace(feedback=value))


def _form_schema(schema: JsonObject | None, draft: Json) -> JsonObject:
    """Return a schema that gives each part of the draft a field of its own type, whatever the real one leaves open."""
    schema = _with_type(schema, draft)
    if "properties" in schema:
        schema["type"] = "object"
    if schema.get("type") != "object":
        return schema
    given = draft if isinstance(draft, dict) else {}
    declared = schema.get("properties", {})
    schema["properties"] = {name: _with_type(declared.get(name), given.get(name)) for name in declared | given}
    if not declared:
        schema["required"] = list(given)
    return schema


def _with_type(schema: Json, value: Json) -> JsonObject:
    typed = dict(schema) if isinstance(schema, dict) else {}
    if "type" in typed:
        return typed
    choices = [each.get("type") for each in typed.get("anyOf", ()) if isinstance(each, dict)]
    if type(value) in _JSON_TYPES:
        typed["type"] = _JSON_TYPES[type(value)]
    elif choices and all(isinstance(each, str) for each in choices):
        typed["type"] = choices
    return typed
