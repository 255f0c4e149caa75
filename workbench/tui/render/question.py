"""A question, with all that is needed to answer it."""

from datetime import datetime
from itertools import islice
from typing import NamedTuple

from workbench.display.formatting import ago, count, duration
from workbench.display.text import one_line
from workbench.records.answers import UNCHANGED
from workbench.records.enums import StepKind
from workbench.records.payloads import CallData, ReplyData
from workbench.records.results import Question
from workbench.records.run_files import given_to
from workbench.records.state import RunState
from workbench.records.steps import Step, node_of_breakpoint
from workbench.tui.render.blocks import Block, line, note, plain, section, value_blocks
from workbench.tui.render.changes import diff_blocks, edit_blocks
from workbench.tui.render.trail import model_text, preview
from workbench.tui.state.answers import Receipt, Typed
from workbench.tui.state.subjects import message_of, subject_of
from workbench.tui.state.tree import cause_of, label_of
from workbench.tui.text import DIM, SCRIPTED, Part, joined, width_of
from workbench.values import Json, as_text

_SHOWN_BY_A_DIFF = ("content", "old", "new")
_WIDEST_ANSWER = 20
_MOST_FIELDS = 8
_LONGEST_SHARING_A_ROW = 24


class Page(NamedTuple):
    """A question for reading. Its two halves can stand side by side."""

    heading: list[Block]
    first: list[Block]
    """The message, or the call that is to be approved."""
    second: list[Block]
    """The draft, or what led to the call."""
    is_pair: bool = False
    """Whether the halves are read together, as a message and its draft are."""

    @property
    def blocks(self) -> list[Block]:
        """The whole page, in one column."""
        return [*self.heading, *self.first, *self.second]


def age(question: Question, now: int) -> str:
    """Write how long the question has waited."""
    return ago(now - _milliseconds(question.asked_at))


def question_page(question: Question, state: RunState | None, now: int, typed: Typed, *, with_draft: bool) -> Page:
    """Write a question as the user has prepared it. `state` is its run, or None until that has been read."""
    heading = _heading(question, state, now)
    feedback = section("Your feedback", plain(typed.feedback, "yellow") if typed.feedback else [])
    message = message_blocks(question, state)
    cause = _cause_section(question, state)
    draft = draft_section(question, typed.value) if with_draft else []
    if question.about:
        return Page(heading, feedback + draft, message + cause)
    if draft:
        return Page(heading, message + cause, feedback + draft, is_pair=question.draft is not None)
    return Page(heading, feedback + message + cause, [])


def answered_page(question: Question, state: RunState | None, outcome: list[Block]) -> Page:
    """Write a question that has closed, with what came of it."""
    heading = _heading(question, state, None)
    return Page(heading, outcome + draft_section(question), message_blocks(question, state))


def context_blocks(question: Question) -> list[Block]:
    """Write what a question is about, and its draft."""
    return message_blocks(question) + draft_section(question)


def message_blocks(question: Question, state: RunState | None = None) -> list[Block]:
    """Write what a question is about: its context, or else its run's input, with the names of the run's files."""
    message = "" if question.about else message_of(question)
    is_batch = state is not None and "batch" in state.header
    if node_of_breakpoint(question.path):
        return section("Input", value_blocks(message))
    files = [Part(f"[{file['name']}] ", "cyan") for file in given_to(state, question.path)] if state else []
    if state is None or is_batch:
        return section("Message", value_blocks(message) if message else [], *files)
    if message:
        return section("Message", value_blocks(message), *files)
    given = state.header["input"]
    return section("The run's input", value_blocks(given) if given and given != question.draft else [], *files)


def draft_section(question: Question, edited: Json = UNCHANGED) -> list[Block]:
    """Write a question's draft, or the call that it is about. An `edited` one takes its place."""
    remark = Part("" if edited is UNCHANGED else "edited by you", "bold yellow")
    if question.about:
        return _call_sections(question, question.about, edited, remark)
    if not question.takes_value:
        return []
    title = "Draft" if question.schema is None else "Form"
    value = question.draft if edited is UNCHANGED else edited
    if value is None and edited is UNCHANGED:
        fields = ", ".join((question.schema or {}).get("properties", ()))
        return section(title, [note(f"To be filled in: {fields}" if fields else "To be filled in.")])
    return section(title, value_blocks(value), remark)


def reply_sections(question: Question, reply: ReplyData | None) -> list[Block]:
    """Write how a question was closed: the answer and who gave it, their feedback, and their edit as a diff."""
    if reply is None:
        return []
    if reply["outcome"] == "expired":
        return section("Answer", [note("None: the question timed out.")])
    if reply["outcome"] == "withdrawn":
        return section("Answer", [note("None: the question was withdrawn.")])
    by = Part(f"by {reply['by']}", DIM)
    blocks = section("Answer", value_blocks(reply["answer"]), by)
    if "feedback" in reply:
        blocks += section("Feedback", plain(reply["feedback"]))
    if "value" in reply and question.draft is None:
        blocks += section("Filled in", value_blocks(reply["value"]))
    elif "value" in reply:
        blocks += section("Edited", edit_blocks(question.draft, reply["value"]), by)
    return blocks


def answer_text(answer: Json) -> str:
    """Write the start of an answer, for a row or a receipt."""
    return one_line(", ".join(map(as_text, answer)) if isinstance(answer, list) else answer, _WIDEST_ANSWER) or "none"


def receipt_text(receipt: Receipt) -> str:
    """Write what was answered, and to what."""
    given = receipt.answers[0]
    said = answer_text(given.answer)
    if len(receipt.answers) > 1:
        return f"{said} · {count(len(receipt.answers), 'question')}"
    if given.value is not UNCHANGED and given.question.draft is not None:
        said += ", edited"
    return f"{said} · {subject_of(given.question).text or given.question.question}"


def _heading(question: Question, state: RunState | None, now: int | None) -> list[Block]:
    """`now` is None for a question that has closed."""
    facts = [Part(" › ".join([*question.via, question.path.rpartition("/")[2]]), DIM)]
    facts.append(Part(datetime.fromisoformat(question.asked_at).astimezone().strftime("%a %H:%M"), DIM))
    if state and question.to != state.header["person"]:
        facts.append(Part(f"for {question.to}", DIM))
    if question.deadline and now:
        facts.append(Part(f"{duration(_milliseconds(question.deadline) - now)} left", "yellow"))
    if state and state.header["scripted"]:
        facts.append(Part("scripted", SCRIPTED))
    *blocks, last = plain(question.question, "bold")
    return [*blocks, last._replace(parts=(*last.parts, Part("   "), *joined(facts)))]


def _call_sections(question: Question, call: CallData, edited: Json, remark: Part) -> list[Block]:
    arguments = message_of(question) if question.draft is None else question.draft
    edit: list[Block] = []
    change: list[Block] = []
    if edited is not UNCHANGED:
        # The recorded diff is that of the model's own arguments, so it no longer says what will happen.
        edit = section("Your edit", edit_blocks(arguments, edited))
        arguments = edited
    elif "diff" in call and isinstance(arguments, dict):
        change = section("Change", diff_blocks(call["diff"]))
        arguments = {name: item for name, item in arguments.items() if name not in _SHOWN_BY_A_DIFF}
    shown = value_blocks(arguments) if arguments else [note("No arguments.")]
    fixed = value_blocks(call["fixed"]) if "fixed" in call and question.draft is not None else []
    return edit + section(call["tool"], shown, remark) + section("Fixed settings", fixed) + change


def _cause_section(question: Question, state: RunState | None) -> list[Block]:
    if question.notice:  # What came before is the guess that it says is hidden.
        return section("Audit", [note(question.notice)])
    if state and question.path in state.steps and (cause := cause_of(state, question.path)):
        is_shown = cause.kind != StepKind.MODEL and cause.output in (question.draft, message_of(question))
        return section("Before this", _cause_blocks(state, cause, with_result=not is_shown or bool(cause.error)))
    return []


def _cause_blocks(state: RunState, cause: Step, *, with_result: bool) -> list[Block]:
    """Summarise the step that led to a question: its model's last reasoning, and its result."""
    rows: list[list[Part]] = []
    calls = [step for step in (cause, *state.below(cause.path)) if step.kind == StepKind.MODEL]
    if calls and (reasoning := model_text(calls[-1], {}).reasoning):
        rows.append([Part(preview(reasoning), f"italic {DIM}")])

    name = cause.name if cause.kind == StepKind.MODEL else label_of(cause)
    if cause.kind == StepKind.MODEL:
        rows += _result_rows(model_text(cause, {}).text)
    elif with_result:
        rows += _result_rows(cause.error.message if cause.error else cause.output)

    lead = Part(f"{name} › ", "green")
    blocks = []
    for row in rows:
        blocks.append(line(*row, lead=(lead,), most_lines=3))
        lead = Part(" " * width_of([lead]))
    return blocks


def _result_rows(result: Json) -> list[list[Part]]:
    """Give each long field of a result its own row. The short fields share a last one."""
    if not result:
        return []
    if not isinstance(result, dict):
        return [[Part(preview(result))]]
    rows = []
    shared_row = []
    for key, value in islice(result.items(), _MOST_FIELDS):
        text = preview(value)
        if len(text) > _LONGEST_SHARING_A_ROW:
            rows.append([Part(f"{key} ", DIM), Part(text)])
        else:
            shared_row += [Part(f"{key} ", DIM), Part(f"{text}   ")]
    if shared_row:
        rows.append(shared_row)
    return rows


def _milliseconds(timestamp: str) -> int:
    return round(datetime.fromisoformat(timestamp).timestamp() * 1000)
