"""A question, with all that is needed to answer it."""

from datetime import datetime
from itertools import chain, islice

from workbench.display.formatting import ago, duration
from workbench.display.questions import readable
from workbench.records.results import Question
from workbench.records.state import RunState
from workbench.records.steps import Step
from workbench.tui.render.blocks import Block, line, plain
from workbench.tui.render.trail import glimpse, said
from workbench.tui.state.breakpoints import awaited_path
from workbench.tui.state.tree import cause_of, label_of
from workbench.tui.text import DIM, SCRIPTED, Part, joined, width_of

_MOST_FIELDS, _SHORT = 8, 24


def age(question: Question, now: int) -> str:
    return ago(now - _milliseconds(question.asked_at))


def question_page(question: Question, state: RunState | None, now: int) -> list[Block]:
    """`state` is that of its run, once it has been read."""
    facts = [
        Part(" › ".join([*question.via, question.path.rpartition("/")[2]]), DIM),
        Part(f"for {question.to}" if state and question.to != state.header["person"] else "", DIM),
        Part(f"{duration(_milliseconds(question.deadline) - now)} left" if question.deadline else "", "yellow"),
        Part("scripted" if state and state.header["scripted"] else "", SCRIPTED),
    ]
    *start, last = plain(question.question, "bold")
    blocks = [
        *start,
        last._replace(parts=(*last.parts, Part("   "), *joined(facts))),
        *context_blocks(question),
    ]
    if state and question.path in state.steps and (cause := cause_of(state, question.path)):
        blocks += _cause(state, cause)
    return blocks


def context_blocks(question: Question) -> list[Block]:
    lead = Part("input ❯ " if awaited_path(question.path) else "❯ ", "blue")
    return plain(context, lead=(lead,)) if (context := readable(question)) else []


def _cause(state: RunState, cause: Step) -> list[Block]:
    calls = [step for step in (cause, *state.below(cause.path)) if step.kind == "model"]
    reasoning, text = said(calls[-1], {}) if calls else ("", "")
    result = text if cause.kind == "model" else cause.error.message if cause.error else cause.output
    lead = (Part(f"{cause.name if cause.kind == 'model' else label_of(cause)} › ", "green"),)
    rows = [[Part(glimpse(reasoning), f"italic {DIM}")]] if reasoning else []
    if isinstance(result, dict):
        fields = [(key, glimpse(value)) for key, value in islice(result.items(), _MOST_FIELDS)]
        rows += [[Part(f"{key} ", DIM), Part(text)] for key, text in fields if len(text) > _SHORT]
        brief = [(Part(f"{key} ", DIM), Part(f"{text}   ")) for key, text in fields if len(text) <= _SHORT]
        rows += [list(chain(*brief))] if brief else []
    elif result:
        rows.append([Part(glimpse(result))])
    hang = (Part(" " * width_of(lead)),)
    return [line(*row, lead=hang if number else lead, most_lines=3) for number, row in enumerate(rows)]


def _milliseconds(timestamp: str) -> int:
    return round(datetime.fromisoformat(timestamp).timestamp() * 1000)
