"""A question, with all that is needed to answer it."""

from datetime import datetime
from itertools import islice

from workbench.display.formatting import ago, duration
from workbench.display.questions import readable
from workbench.records.enums import StepKind
from workbench.records.results import Question
from workbench.records.state import RunState
from workbench.records.steps import Step, node_of_breakpoint
from workbench.tui.render.blocks import Block, line, plain
from workbench.tui.render.trail import model_text, preview
from workbench.tui.state.tree import cause_of, label_of
from workbench.tui.text import DIM, SCRIPTED, Part, joined, width_of
from workbench.values import Json

_MOST_FIELDS = 8
_LONGEST_SHARING_A_ROW = 24


def age(question: Question, now: int) -> str:
    """Write how long the question has waited."""
    return ago(now - _milliseconds(question.asked_at))


def question_page(question: Question, state: RunState | None, now: int) -> list[Block]:
    """Write a question with its context and what led to it. `state` is its run, or None until that has been read."""
    facts = [Part(" › ".join([*question.via, question.path.rpartition("/")[2]]), DIM)]
    if state and question.to != state.header["person"]:
        facts.append(Part(f"for {question.to}", DIM))
    if question.deadline:
        facts.append(Part(f"{duration(_milliseconds(question.deadline) - now)} left", "yellow"))
    if state and state.header["scripted"]:
        facts.append(Part("scripted", SCRIPTED))

    *blocks, last = plain(question.question, "bold")
    blocks.append(last._replace(parts=(*last.parts, Part("   "), *joined(facts))))
    blocks += context_blocks(question)
    if state and question.path in state.steps and (cause := cause_of(state, question.path)):
        blocks += _cause_blocks(state, cause)
    return blocks


def context_blocks(question: Question) -> list[Block]:
    """Write the context of a question. At a breakpoint, that is the input of the node that is about to run."""
    context = readable(question)
    if not context:
        return []
    prefix = "input ❯ " if node_of_breakpoint(question.path) else "❯ "
    return plain(context, lead=(Part(prefix, "blue"),))


def _cause_blocks(state: RunState, cause: Step) -> list[Block]:
    """Summarise the step that led to a question: its model's last reasoning, and its result."""
    rows: list[list[Part]] = []
    calls = [step for step in (cause, *state.below(cause.path)) if step.kind == StepKind.MODEL]
    if calls and (reasoning := model_text(calls[-1], {}).reasoning):
        rows.append([Part(preview(reasoning), f"italic {DIM}")])

    if cause.kind == StepKind.MODEL:
        name = cause.name
        rows += _result_rows(model_text(cause, {}).text)
    else:
        name = label_of(cause)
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
