"""Pausing before a node. A breakpoint is an ordinary question, so it is as durable as any other."""

import json

from workbench.engine.debug import overrides
from workbench.engine.questions import QuestionSpec, ask
from workbench.engine.scope import Body, Scope, StepCall
from workbench.records import events
from workbench.records.state import RunState
from workbench.records.steps import ROOT, breakpoint_path
from workbench.values import Json, parse_json

_OPTIONS = ("continue", "step", "output")


async def intercept(scope: Scope, call: StepCall, body: Body) -> tuple[Scope, StepCall, Body]:
    """Pause before a node that is about to start, if it has a breakpoint or the person is stepping."""
    if _should_pause(scope.run.state, call):
        # A fork must ask again, and not copy what was answered in the original.
        body = await _pause_before(scope._replace(copying=False), call, body)
    return scope, call, body


def _should_pause(state: RunState, call: StepCall) -> bool:
    if call.node is None or call.path in state.steps:
        return False
    if call.detail and call.detail.get("copied"):
        return False
    breaks = state.header["breaks"]
    if call.node in breaks or call.path in breaks:
        return True
    already_asked = breakpoint_path(call.path) in state.steps
    return already_asked or state.steps[ROOT].detail.get("stepping", False)


async def _pause_before(scope: Scope, call: StepCall, body: Body) -> Body:
    """Ask the person what to do, and return the body to run for the node."""
    shown = call.input if isinstance(call.input, str) else json.dumps(call.input, ensure_ascii=False, indent=2)
    question = f"Paused before {call.path}. Continue, step to the next node, or give its output by hand?"
    spec = QuestionSpec(question, shown, _OPTIONS, to=scope.run.person)  # even if the run is shared
    choice = await ask(scope, breakpoint_path(call.path), "breakpoint", spec)
    if choice == "output":
        body = overrides.giving(await _ask_output(scope, call, shown))
    scope.run.log.append(events.StepNoted, ROOT, {"stepping": choice == "step"})
    return body


async def _ask_output(scope: Scope, call: StepCall, shown: str) -> Json:
    """Ask for the node's output until the person types one that the node could have given."""
    plan = scope.run.plan
    gives_text = overrides.schema_of(plan, call.kind, call.name) == overrides.TEXT
    request = f"Type the output of {call.path}, as JSON or plain text."
    question = request
    number = 2
    while True:
        spec = QuestionSpec(question, shown, to=scope.run.person)
        typed = await ask(scope, breakpoint_path(call.path, number), "breakpoint", spec)
        value = _json_or_text(typed)
        if gives_text and not isinstance(value, str):
            value = typed
        try:
            return overrides.as_step_output(plan, call.kind, call.name, value)
        except ValueError as error:
            question = f"{error} {request}"
            number += 1


def _json_or_text(typed: str) -> Json:
    try:
        return parse_json(typed)
    except ValueError:
        return typed
