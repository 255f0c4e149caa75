"""What an agent did, in order: its reasoning, its words, and each call with its result."""

from itertools import islice
from typing import NamedTuple

from workbench.display.compaction import compaction_summary
from workbench.display.formatting import count, duration
from workbench.display.text import one_line
from workbench.records.enums import Status, StepKind
from workbench.records.state import RunState
from workbench.records.steps import Step, is_within
from workbench.tui.render.blocks import BLANK, Block, line, note, plain, prose
from workbench.tui.state.timeline import Streams
from workbench.tui.state.tree import provider_wait, remote_wait
from workbench.tui.text import DIM, Part, glyph
from workbench.values import Json

_MOST_STEPS = 200
_GLIMPSE_CELLS = 400
_GLIMPSE_FIELDS = 12
_RESULT_LEAD = (Part("  ⤷ ", DIM),)
_REASONING = f"italic {DIM}"


class ModelText(NamedTuple):
    """This is what one model call has written."""

    reasoning: str
    text: str


def model_text(step: Step, streams: Streams) -> ModelText:
    """Return what a model call has written so far: its reply, or else what it has streamed."""
    if isinstance(step.output, dict):
        from workbench.records.messages import model_output, text_of  # The first frame does not need it.

        content = model_output(step)["content"]
        thoughts = [block["thinking"] for block in content if block["type"] == "thinking" and block.get("thinking")]
        return ModelText(reasoning="\n\n".join(thoughts), text=text_of(content))
    partial = step.detail.get("partial")
    if partial is None or step.status == Status.RUNNING:  # A running call's partial text is from an earlier try.
        partial = {}
    return ModelText(
        reasoning=streams.get((step.path, "reasoning"), partial.get("reasoning", "")),
        text=streams.get((step.path, "text"), partial.get("text", "")),
    )


def reply_blocks(step: Step, streams: Streams, *, with_text: bool = True) -> list[Block]:
    """Write a model call's retries, any warning, its reasoning and its text."""
    reasoning, text = model_text(step, streams)
    blocks = [
        note(f"↻ {retry['message']}; again after {duration(retry['delay_ms'])}", "yellow")
        for retry in step.detail.get("retries", ())
    ]
    if warning := step.detail.get("warning"):
        blocks.append(note(f"! {warning}", "yellow"))
    if reasoning.strip():
        blocks += plain(reasoning.strip(), _REASONING, (Part("∴ ", DIM),))
    if with_text and text.strip():
        if blocks:
            blocks.append(BLANK)
        looks_like_json = text.lstrip().startswith("{")
        blocks += plain(text) if looks_like_json else prose(text)
    if step.detail.get("incomplete") and step.status != Status.RUNNING:
        blocks.append(note("(cut short)", "yellow"))
    return blocks


def trail_blocks(state: RunState, agent: Step, streams: Streams, *, with_answer: bool = True) -> list[Block]:
    """Write the steps of an agent in order. Without `with_answer`, the text of its last model call is left out."""
    steps = state.below(agent.path)
    last_model_call = next((step for step in reversed(steps) if step.kind == StepKind.MODEL), None)
    blocks = []
    if len(steps) > _MOST_STEPS:
        blocks.append(note(f"{count(len(steps) - _MOST_STEPS, 'earlier step')} are in the tree."))
    after_call = False
    for step in steps[-_MOST_STEPS:]:
        is_call = step.kind != StepKind.MODEL
        if is_call:
            entry = _call_blocks(state, step, streams)
        else:
            entry = reply_blocks(step, streams, with_text=with_answer or step is not last_model_call)
            if reason := provider_wait(state, step):
                entry.append(note(f"Waiting: {reason}", "yellow"))
            elif not entry and state.status_of(step) == Status.RUNNING:
                entry.append(note("Waiting for the model…"))
            if step.handled:
                entry.append(note("The prompt was too long for the model.", "yellow"))
            elif step.error and step.error != agent.error and step.status != Status.CANCELLED:  # Its agent says so.
                entry.append(note(step.error.message, "red"))
        if not entry:
            continue
        # A blank line separates the entries, except for calls in a row.
        if blocks and not (after_call and is_call):
            blocks.append(BLANK)
        blocks += entry
        after_call = is_call
    return blocks


def _call_blocks(state: RunState, step: Step, streams: Streams) -> list[Block]:
    """Write a call of a tool, an agent or an evaluator, with its result or its progress below it."""
    if step.kind == StepKind.EVALUATOR and isinstance(step.output, dict):
        return _evaluation_blocks(step)
    sign = glyph(state.status_of(step))
    if step.kind == StepKind.COMPACTION:
        return [line(Part(step.name, "bold"), Part(f" {compaction_summary(step.input)}", DIM), lead=(sign,))]
    head = line(Part(step.name, "bold"), Part(f" {preview(step.input)}", DIM), lead=(sign,), most_lines=2)
    if step.error:
        return [head, line(Part(preview(step.error.message), "red"), lead=_RESULT_LEAD, most_lines=3)]
    if step.finished:
        return [head, line(Part(preview(step.output)), lead=_RESULT_LEAD, most_lines=3)]
    if any(is_within(question.path, step.path) for question in state.questions.values()):
        waiting = line(Part("waits for an answer", "yellow"), lead=_RESULT_LEAD)
        return [head._replace(lead=(glyph(Status.PAUSED),)), waiting]
    return [head, *latest_words(state, step, streams, 2)]


def _evaluation_blocks(step: Step) -> list[Block]:
    name = Part(step.name, "bold")
    if step.output.get("passed"):
        blocks = [line(name, Part(" accepts it"), lead=(glyph(Status.DONE),))]
    else:
        blocks = [line(name, Part(" sends it back"), lead=(glyph(Status.FAILED),))]
    if feedback := step.output.get("feedback"):
        blocks.append(line(Part(preview(feedback), DIM), lead=_RESULT_LEAD))
    return blocks


def latest_words(state: RunState, step: Step, streams: Streams, lines: int) -> list[Block]:
    """Write the last lines that a model has streamed below the step, or where its remote run asks a question."""
    if notice := remote_wait(state, step):
        return plain(notice, "yellow", _RESULT_LEAD)
    for (path, kind), text in reversed(streams.items()):
        if is_within(path, step.path):
            # Drop old text in large pieces. If the start moved with each word, the line breaks would jump about.
            start = max(0, len(text) // _GLIMPSE_CELLS - 2) * _GLIMPSE_CELLS
            words = " ".join(text[start:].split())
            style = _REASONING if kind == "reasoning" else ""
            return [line(Part(words, style), lead=_RESULT_LEAD, most_lines=-lines)]
    return []


def preview(value: Json, cells: int = _GLIMPSE_CELLS) -> str:
    """Write the start of a value on one line, with an object's fields as `name: value`."""
    if isinstance(value, dict):
        fields = (f"{key}: {one_line(item, cells)}" for key, item in islice(value.items(), _GLIMPSE_FIELDS))
        return one_line(" · ".join(fields), cells)
    return one_line(value, cells)
