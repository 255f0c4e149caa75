"""Pausing before a node. A breakpoint is an ordinary question, so it is as durable as any other."""

import json

from workbench.engine.debug import overrides
from workbench.engine.questions import QuestionSpec, ask
from workbench.engine.scope import Body, Call, Scope
from workbench.records import events
from workbench.records.steps import ROOT
from workbench.values import Json, parse_json

_OPTIONS = ("continue", "step", "output")


async def intercept(scope: Scope, call: Call, body: Body) -> tuple[Scope, Call, Body]:
    is_new_node = call.node is not None and call.path not in scope.run.state.steps
    if is_new_node and not (call.detail or {}).get("copied"):
        body = await pause_before(scope._replace(copying=False), call, body)
    return scope, call, body


async def pause_before(scope: Scope, call: Call, body: Body) -> Body:
    """What to run for a node that has not started, once the person has said."""
    state, path = scope.run.state, f"{call.path}#break"
    is_set = not {call.node, call.path}.isdisjoint(state.header["breaks"])
    if not (is_set or path in state.steps or state.steps[ROOT].detail.get("stepping")):
        return body
    shown = call.input if isinstance(call.input, str) else json.dumps(call.input, ensure_ascii=False, indent=2)
    question = f"Paused before {call.path}. Continue, step to the next node, or give its output by hand?"
    choice = await ask(scope, path, "breakpoint", QuestionSpec(question, shown, _OPTIONS))
    if choice == "output":
        body = overrides.giving(await _ask_output(scope, call, shown))
    scope.run.log.append(events.StepNoted, ROOT, {"stepping": choice == "step"})
    return body


async def _ask_output(scope: Scope, call: Call, shown: str) -> Json:
    objection, number = "", 1
    while True:
        number += 1
        wording = QuestionSpec(f"{objection}Type the output of {call.path}, as JSON or plain text.", shown)
        typed = await ask(scope, f"{call.path}#break#{number}", "breakpoint", wording)
        plan, value = scope.run.plan, json_or_text(typed)
        if overrides.schema_of(plan, call.kind, call.name) == overrides.TEXT and not isinstance(value, str):
            value = typed
        try:
            return overrides.shaped(plan, call.kind, call.name, value)
        except ValueError as error:
            objection = f"{error} "


def json_or_text(typed: str) -> Json:
    try:
        return parse_json(typed)
    except ValueError:
        return typed
