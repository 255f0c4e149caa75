"""Forks. A fork runs from the top like any run, and an interceptor copies each step that its change does not touch.

`Scope.copying` is true for as long as nothing that led to a step depends on the change. Under it, a step is copied if
the original has the same step with the same input. Everything else runs.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import cast

from workbench.engine.debug import overrides
from workbench.engine.failures import Failure
from workbench.engine.scope import Body, Scope, StepCall
from workbench.records import events
from workbench.records.enums import ErrorKind, Status, StatusName, StepKind, StepKindName
from workbench.records.events import Event
from workbench.records.messages import without_reasoning
from workbench.records.payloads import StepDetail, StepEndData, StepStartData
from workbench.records.plan import Plan
from workbench.records.state import RunState
from workbench.records.steps import ROOT, Step, is_within
from workbench.store.log import RunLog
from workbench.values import Json, compact, digest

SKIPPED_OUTPUT = {"skipped": True}
"""The output of an action that a person chose not to repeat."""

# The rest of a step's detail is about how the original got its result.
_KEPT_DETAIL = (
    "asked",
    "reply",
    "notes",
    "items",
    "model",
    "context",
    "refused",
    "shown_characters",
    "excerpted",
    "speaker",
    "alone",
    "continues",
    "given",
    "start_edges",
    "text_for_model",
    "edited_input",
    "approval_remarks",
    "attached",
    "produced",
)
# The steps below these do not share a conversation, so each can be copied or run on its own.
_KINDS_WITH_INDEPENDENT_STEPS = (StepKind.GRAPH, StepKind.FANOUT)
_KINDS_OF_AN_AGENTS_OWN = (StepKind.MODEL, StepKind.EVALUATOR, StepKind.COMPACTION)
_ERRORS_FROM_EARLIER_OUTPUTS = (
    ErrorKind.NO_OUTPUT,
    ErrorKind.MAX_VISITS,
    ErrorKind.TIE,
    ErrorKind.TEMPLATE,
    ErrorKind.INVALID_INPUT,
)


def original_of(fork_id: str, history: Sequence[Event]) -> RunState:
    """Fold the original's events for a fork, with paths that lead to the fork's copy of the output folder."""
    run_id = history[0].run_id
    old_folder = f"/output/{run_id}"
    new_folder = f"/output/{fork_id}"
    state = RunState(run_id)
    for event in history:
        text = compact(event.data)
        if old_folder in text:
            event = replace(event, data=json.loads(text.replace(old_folder, new_folder)))
        state.apply(event)
    return state


async def reuse(scope: Scope, call: StepCall, body: Body) -> tuple[Scope, StepCall, Body]:
    """Decide whether a step of a fork is copied from the original, takes a given output, or runs."""
    if not scope.copying:
        return scope, call, body
    run = scope.run
    assert run.original
    fork = run.state.header["forked_from"]
    old = run.original.steps.get(call.path)
    if fork.get("failed") and old and _is_failure_to_rerun(old):
        return scope._replace(copying=_has_work_to_keep(run.original, old)), call, body
    if call.path == fork["path"]:
        if "output" in fork:
            body = overrides.giving(fork["output"])
        return scope._replace(copying=False), call, body
    if is_within(fork["path"], call.path):
        return scope, call, body  # The change is below this step, so it runs, and may still copy its other steps.

    if old is None or old.kind != call.kind or old.name != call.name or not _follows_copies(scope, call):
        return scope._replace(copying=False), call, body
    # Their input does not hold what their templates read, so they are worked out again, which costs nothing.
    if call.kind in (StepKind.VALUE, StepKind.FANOUT) and not old.detail.get("given"):
        return scope, call, body
    has_result = old.status == Status.DONE or (old.handled and call.handled)
    if has_result and call.path not in run.state.steps and _is_given_the_same(old, call):
        return scope, call._replace(retries=0, detail={"copied": True}), partial(_copy, old)
    return scope, call, body


def retraces_original(scope: Scope, call: StepCall) -> bool:
    """Tell whether a fork has come to this call of an agent by copying all that the agent did before it."""
    return scope.copying and _follows_copies(scope, call)


def _is_given_the_same(old: Step, call: StepCall) -> bool:
    # A judge's files are not handed to it. It takes them from the steps before it.
    files = call.detail.get("attached") if call.detail else None
    same_files = old.kind == StepKind.EVALUATOR or old.detail.get("attached") == files
    return same_files and compact(old.input) == compact(call.input)


def actions_of(original: RunState, plan: Plan) -> list[list[str]]:
    """List the side effects that a run, or any run that it was forked from, may have had.

    Each is the path of a step, its tool, and the digest of its arguments.
    """
    actions = list(_inherited_actions(original))
    if original.header.get("stub"):
        return actions
    for step in original.steps.values():
        if step.kind not in (StepKind.TOOL, StepKind.EVALUATOR):
            continue
        tool = plan.tool(step.name)
        if tool and tool.acts and not tool.idempotent and _may_have_acted(step):
            actions.append([step.path, step.name, digest(step.input)])
    return actions


def earlier_action(scope: Scope) -> str | None:
    """Say how the current call would repeat one that was made before the fork, or return None if it would not."""
    step = scope.step
    same_place = False
    earlier_arguments = set()
    for path, tool, arguments in _inherited_actions(scope.run.state):
        if tool == step.name:
            earlier_arguments.add(arguments)
            if path == step.path:
                same_place = True
    if earlier_arguments and digest(step.input) in earlier_arguments:
        return "with these arguments"
    if same_place:
        return "here, with other arguments"
    return None


def _inherited_actions(state: RunState) -> list[list[str]]:
    fork = state.header.get("forked_from")
    return fork.get("actions", []) if fork else []


def _may_have_acted(step: Step) -> bool:
    if step.detail.get("in_flight") or step.detail.get("remote"):
        return True
    did_not_run = (
        any(key in step.detail for key in ("given", "copied", "script_cases")) or step.output == SKIPPED_OUTPUT
    )
    return step.status == Status.DONE and not did_not_run


def _is_failure_to_rerun(step: Step) -> bool:
    """Tell whether a step is a failed item of a batch, or a failure within one that nothing handled."""
    if step.error is None or step.path == ROOT:
        return False
    return step.parent == ROOT or not step.handled


def _has_work_to_keep(original: RunState, failed: Step) -> bool:
    """Tell whether the steps that had finished below a failed one may be copied.

    They may not if they led to the failure, as they would again: an agent's turns, or outputs that no edge accepts.
    But an agent's turns are not to blame if a model call failed, or if a failure elsewhere cut it short.
    """
    assert failed.error
    if failed.error.kind in _ERRORS_FROM_EARLIER_OUTPUTS:
        return False
    turns_are_sound = failed.kind == StepKind.AGENT and failed.error.kind in (ErrorKind.MODEL, ErrorKind.HALTED)
    if failed.kind not in _KINDS_WITH_INDEPENDENT_STEPS and not turns_are_sound:
        return False
    was_cut_short = failed.status != Status.FAILED
    return was_cut_short or any(step.error and not step.handled for step in original.below(failed.path))


def _follows_copies(scope: Scope, call: StepCall) -> bool:
    """Tell whether the conversation that led to a step was all copied. Its input alone does not show that."""
    state, original = scope.run.state, scope.run.original
    assert original
    earlier_visit = call.detail.get("continues") if call.detail else None
    if earlier_visit is not None and not state.steps[earlier_visit].detail.get("copied"):
        return False
    parent = scope.step
    if parent.kind in _KINDS_WITH_INDEPENDENT_STEPS:
        return True
    old_parent = original.steps.get(parent.path)
    if old_parent is None or old_parent.input != parent.input:
        return False
    if parent.kind == StepKind.AGENT and old_parent.detail.get("attached") != parent.detail.get("attached"):
        return False
    # The tool calls of an agent's turn do not depend on each other, only on the model calls before them.
    is_tool_call = parent.kind == StepKind.AGENT and call.kind not in _KINDS_OF_AN_AGENTS_OWN
    for earlier in state.below(parent.path):
        if earlier.path == call.path:
            break
        matters = earlier.kind == StepKind.MODEL or not is_tool_call
        if matters and not earlier.detail.get("copied"):
            return False
    return True


async def _copy(old: Step, scope: Scope, _input: Json) -> Json:
    """Do the work of a copied step: record the original's steps below it, and end as it did."""
    assert scope.run.original
    scope.note(**_copied_detail(old))
    _copy_below(scope.run.log, scope.run.original, old.path)
    if old.error:
        raise Failure(old.error.kind, old.error.message, status=old.status)
    if old.kind != StepKind.MODEL:
        return old.output
    # Its agent goes on with today's prompt, beside which this reasoning may no longer be valid.
    return old.output | {"content": without_reasoning(old.output["content"])}


def _copy_below(log: RunLog, original: RunState, path: str) -> None:
    for step in original.below(path):
        kind: StepKindName = step.kind.value
        if step.status == Status.SKIPPED:
            end: StepEndData = {"parent": path, "kind": kind, "name": step.name, "node": step.node, "status": "skipped"}
            log.append(events.StepFinished, step.path, end)
            continue
        start: StepStartData = {
            "parent": path,
            "kind": kind,
            "name": step.name,
            "node": step.node,
            "input": step.input,
            "detail": _copied_detail(step),
        }
        log.append(events.StepStarted, step.path, start)
        _copy_below(log, original, step.path)
        log.append(events.StepFinished, step.path, _copied_end(step))


def _copied_end(step: Step) -> StepEndData:
    status: StatusName = step.status.value
    if "edges" not in step.detail:
        if step.error:
            return {"error": step.error.to_dict(), "handled": step.handled, "status": status}
        return {"output": step.output, "status": status}
    detail: StepDetail = {"edges": step.detail["edges"]}
    if step.error:
        return {"error": step.error.to_dict(), "handled": step.handled, "detail": detail, "status": status}
    return {"output": step.output, "detail": detail, "status": status}


def _copied_detail(step: Step) -> StepDetail:
    detail = cast(StepDetail, {key: step.detail.get(key) for key in _KEPT_DETAIL if key in step.detail})
    if step.kind == StepKind.AGENT:
        # This fingerprint matches no real prompt, so a later visit leaves this one's reasoning out.
        detail["prompt"] = "copied"
    detail["copied"] = True
    return detail
