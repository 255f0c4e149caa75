"""Asks one question on the terminal: its options, its draft or form, and feedback."""

import textwrap

from workbench.api.client import Client
from workbench.cli import drafts, output
from workbench.cli.asking import origin, until
from workbench.cli.drafts import Reply
from workbench.cli.prompting import Left, read_text
from workbench.definitions.schemas import violations
from workbench.display.diffs import diff_colour
from workbench.display.formatting import SHORT
from workbench.display.questions import edit_diff, listed, readable
from workbench.errors import Conflict, WorkbenchError
from workbench.records.answers import UNCHANGED
from workbench.records.results import Question, Result
from workbench.records.views import Listener
from workbench.values import Json, JsonObject, as_text, parse_json

_HINTS = {"single": "a number or an option", "multiple": "numbers, such as 1 3, or - for none"}
_BOX_KEYS = "Alt-Enter makes a new line"
_YES_OR_NO = {"y": True, "yes": True, "n": False, "no": False}


class InlineQuestion:
    """One question on the terminal, with all that the person has written for it so far."""

    def __init__(self, client: Client, question: Question) -> None:
        self._client = client
        self._question = question
        self._reply = Reply(answer=[])
        self._text: str | None = None
        """The draft as it was last typed, which may not be valid."""

    async def ask(self, waiting: int) -> bool:
        """Show the question, and ask until the answer is valid. Returns False if the person leaves."""
        self._show(waiting)
        try:
            if self._question.cardinality != "text" and self._question.schema and self._question.draft is None:
                await self._attempt("edit")
            while not await self._attempt(None):
                pass
        except Left:
            drafts.keep(self._typed())
            return False
        return True

    async def send(self, *, on_event: Listener | None) -> Result:
        """Give the answer, and go on with the run. If it is refused, what the person wrote is kept."""
        with drafts.kept_if_refused(self._typed()):
            return await self._reply.send(self._client, self._question.token, on_event=on_event)

    async def _attempt(self, command: str | None) -> bool:
        """Carry out a command, or else read one. Returns whether that gave an answer that is ready to be sent."""
        try:
            command = command or await self._read_command()
            if command == "edit":
                await self._edit()
            elif command == "editor":
                self._edit_in_editor()
            elif command == "feedback":
                output.say(f"Your feedback goes with the answer that you choose next ({_BOX_KEYS}).", "cyan")
                self._reply.feedback = await read_text("> ", self._reply.feedback or "")
            elif command == "answer":
                reply = self._reply
                token = self._question.token
                await self._client.check_answer(token, reply.answer, value=reply.value, feedback=reply.feedback)
                return True
        except Conflict:
            return True  # Sending it reports who was first.
        except WorkbenchError as error:
            output.say(str(error), "yellow")
        return False

    async def _read_command(self) -> str | None:
        question = self._question
        if question.cardinality == "text":
            output.say(f"Type your answer ({_BOX_KEYS}, Ctrl-C answers later):", "cyan")
            self._text = await read_text("> ", self._start())
            self._reply.answer = [self._text if "\n" in self._text else self._text.strip()]
            return "answer" if self._text.strip() else None
        typed = (await read_text(f"Type {_HINTS[question.cardinality]} (Ctrl-C answers later): ")).strip()
        if not typed:
            return None
        if command := self._commands().get(typed):
            return command
        self._reply.answer = _chosen_options(question, typed)
        if unknown := [choice for choice in self._reply.answer if choice not in question.options]:
            raise WorkbenchError(f"{unknown[0]!r} is not one of the options: {', '.join(question.options)}.")
        return "answer"

    def _commands(self) -> dict[str, str]:
        """Map what can be typed to each command. A letter that is also an option takes a colon."""
        letters = {"e": "edit", "E": "editor"} if self._question.takes_value else {}
        letters["m"] = "feedback"
        return {f":{key}" if key in self._question.options else key: command for key, command in letters.items()}

    def _show(self, waiting: int) -> None:
        question = self._question
        more = f" · 1 of {waiting}" if waiting > 1 else ""
        output.say(f"\n{question.question}", "bold")
        output.say(f"{origin(question) or 'asked'} · run {question.run_id[:SHORT]}{more}{until(question)}", "dim")
        if question.notice:
            output.say(question.notice, "yellow")
        if question.context:
            output.say(_quoted(readable(question)))
        if question.about:
            _show_diff(question.about.get("diff", ""))
        elif question.draft is not None and question.cardinality != "text":
            output.say("  Draft", "dim")
            output.say(_quoted(listed(question.draft)))
        for key, option in _menu(question).items():
            output.say(f"  {option}" if key == option else f"  {key}  {option}")
        if question.cardinality != "text":
            titles = {"edit": "edit", "editor": "edit in $EDITOR", "feedback": "add feedback"}
            output.say("  " + "   ".join(f"{key}  {titles[name]}" for key, name in self._commands().items()), "dim")

    def _value(self) -> Json:
        return self._question.draft if self._reply.value is UNCHANGED else self._reply.value

    def _start(self) -> str:
        return drafts.editable(self._question, self._value()) if self._text is None else self._text

    def _typed(self) -> list[str]:
        return [text for text in (self._text, self._reply.feedback) if text]

    async def _edit(self) -> None:
        if fields := _fields(self._question, self._value()):
            output.say(f"Enter takes each field as it stands ({_BOX_KEYS}).", "cyan")
            value = dict(self._value() or {})
            required = (self._question.schema or {}).get("required", ())
            for name, field in fields.items():
                await _fill_in(value, name, field, required=name in required)
                self._text = drafts.editable(self._question, value)
            self._take(value)
        else:
            output.say(f"Edit the draft, then press Enter ({_BOX_KEYS}).", "cyan")
            self._text = await read_text("", self._start())
            self._take(drafts.value_of(self._question, self._text))

    def _edit_in_editor(self) -> None:
        saved: list[str] = []
        try:
            text = drafts.in_editor(self._question, self._start(), saved)
        finally:
            self._text = saved[0] if saved else self._text
        self._take(drafts.value_of(self._question, text))

    def _take(self, value: Json) -> None:
        self._reply.value = value
        _show_diff(edit_diff(self._question.draft, value))
        if self._question.schema and (wrong := violations(self._question.schema, value)):
            raise WorkbenchError(f"This does not fit yet, so edit it again: {' '.join(wrong)}")


def _quoted(text: str) -> str:
    return textwrap.indent(text, "  │ ", lambda _: True)


def _show_diff(diff: str) -> None:
    for line in diff.split("\n")[:-1]:
        output.say(f"  {line}", diff_colour(line))


def _fields(question: Question, value: Json) -> dict[str, JsonObject]:
    """Return the schema of each field of the form, or nothing if the value is not edited as a form."""
    if value is not None and not isinstance(value, dict):
        return {}
    described = dict.fromkeys(value or (), True) | (question.schema or {}).get("properties", {})
    return {name: field if isinstance(field, dict) else {} for name, field in described.items()}


async def _fill_in(value: JsonObject, name: str, field: JsonObject, *, required: bool) -> None:
    """Ask for one field of a form, and put it in `value`. A field that is left empty is left out, if it may be."""
    choices = " | ".join(map(as_text, field.get("enum", ())))
    if about := " ".join(filter(None, (field.get("description"), choices))):
        output.say(f"  {about}", "dim")
    old = value.get(name, field.get("default"))
    start = "" if old is None else as_text(old)
    typed = await read_text(f"{field.get('title', name)}: ", start)
    if typed == start and name in value:
        return
    takes_text = isinstance(old, str) or "string" in [part.get("type") for part in field.get("anyOf", [field])]
    if not typed and not (required and takes_text):
        value.pop(name, None)
    elif takes_text:
        value[name] = typed
    elif field.get("type") == "boolean" and typed.lower() in _YES_OR_NO:
        value[name] = _YES_OR_NO[typed.lower()]
    else:
        try:
            value[name] = parse_json(typed)
        except ValueError:
            value[name] = typed  # The schema will say if text does not do here.


def _menu(question: Question) -> dict[str, str]:
    """Map what can be typed to each option. Options are numbered, unless some are numbers themselves."""
    if any(option.isdecimal() for option in question.options):
        return {option: option for option in question.options}
    return {str(number): option for number, option in enumerate(question.options, 1)}


def _chosen_options(question: Question, typed: str) -> list[str]:
    if typed in question.options:
        return [typed]
    if question.cardinality == "single":
        words = [typed]
    elif typed == "-":
        words = []
    elif "," in typed:
        words = [word.strip() for word in typed.split(",")]
    else:
        words = typed.split()
    menu = _menu(question)
    return [menu.get(word, word) for word in words]
