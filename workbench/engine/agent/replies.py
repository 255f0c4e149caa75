"""Decides whether a model's reply is the agent's answer, or goes back to it."""

from itertools import dropwhile
from typing import NamedTuple

from workbench.engine.agent.answers import CORRECTION, InvalidAnswer, read_as_meant, read_as_written, require_substance
from workbench.engine.agent.transcript import ToolCall
from workbench.engine.scope import Scope
from workbench.providers.base import ModelRequest
from workbench.records.enums import Status, StepKind
from workbench.records.messages import Block, text_of
from workbench.records.steps import Step
from workbench.values import Json


class Reply(NamedTuple):
    """What the model step at `path` was asked, and what it said."""

    path: str
    request: ModelRequest
    content: list[Block]


def answer_in(reply: Reply, scope: Scope, last_calls: list[ToolCall]) -> Json:
    """Return the answer in a reply that follows the results of `last_calls`, if any. Raises InvalidAnswer."""
    text = text_of(reply.content)
    schema = reply.request.config.output_schema
    # A run that has gone past this reply keeps to what it decided, even if an earlier version's rules were other.
    if following := _step_after(scope, reply.path):
        if following.kind == StepKind.MODEL and (correction := CORRECTION.fullmatch(following.input or "")):
            raise InvalidAnswer(correction["reason"], correction["advice"])
        return read_as_meant(text, schema)
    if scope.run.plan.scripted:
        return read_as_written(text, schema)
    # Once it has sent the message or saved the file, a model often has nothing to add. Asked again, it may act again.
    if schema is None and not text.strip() and any(_has_acted(scope, call.path) for call in last_calls):
        return text
    require_substance(text, reply.request)
    return read_as_meant(text, schema)


def _step_after(scope: Scope, path: str) -> Step | None:
    """Return the recorded step that shows what was made of the reply at `path`, if the run is being resumed."""
    later = dropwhile(lambda step: step.path != path, scope.run.state.below(scope.here))
    telling = (StepKind.MODEL, StepKind.EVALUATOR, StepKind.QUESTION)
    return next((step for step in later if step.path != path and step.kind in telling), None)


def _has_acted(scope: Scope, path: str) -> bool:
    """Tell whether the call at `path`, or one that it led to, has changed something outside the run."""
    state = scope.run.state
    for step in (state.steps[path], *state.descendants(path)):
        tool = scope.run.plan.tool(step.name) if step.kind == StepKind.TOOL else None
        if tool and tool.acts and step.status == Status.DONE:
            return True
    return False
