"""Backtests. A past input runs on today's definitions, and an interceptor answers from the past run's record.

A step is matched by what it asks for, wherever in the run it stands. One without a match runs, unless it would act or
ask a person. Then the run ends there.
"""

import re
from collections import defaultdict
from functools import partial
from itertools import takewhile
from typing import cast

from workbench.definitions.builtins import ASK_HUMAN, RECALL, builtin_of
from workbench.definitions.models import Tool
from workbench.definitions.servers import is_remote
from workbench.engine.agent.conversations import visits_of
from workbench.engine.agent.inspection import prompt_of
from workbench.engine.agent.transcript import result_text
from workbench.engine.failures import Failure
from workbench.engine.scope import Body, Scope, StepCall
from workbench.records.enums import ErrorKind, Status, StepKind
from workbench.records.past import PastCall
from workbench.records.payloads import StepDetail
from workbench.records.plan import Plan
from workbench.records.state import RunState
from workbench.records.steps import ROOT, Step
from workbench.store.protocol import Store
from workbench.values import Json, compact, digest

FREE_KINDS = (
    StepKind.AGENT,
    StepKind.GRAPH,
    StepKind.FANOUT,
    StepKind.VALUE,
    StepKind.EVALUATOR,
    StepKind.TOOL,
    StepKind.QUESTION,
)
"""The steps that call no model themselves."""
_MODEL_SETTINGS = {"provider", "model", "max_output_tokens", "thinking", "effort"}
_QUESTION_SETTINGS = ("question", "options", "cardinality", "schema")
_COPIED_DETAIL = (
    "asked",
    "reply",
    "text_for_model",
    "produced",
    "edited_input",
    "approved",
    "approval_remarks",
    "context",
)
_CHANCE_DETAIL = ("notes", "sampled")
"""What was recalled or drawn at the time. It is taken over, so that only the definitions make a difference."""
_OUTCOMES_OF_A_CALL = (ErrorKind.TOOL, ErrorKind.TIMEOUT, ErrorKind.DENIED, ErrorKind.ABANDONED)


async def request_of(store: Store, plan: Plan, state: RunState, step: Step) -> str | None:
    """Return a digest of all that a step asks of a model, a tool or a person. None if it asks nothing itself."""
    request: Json
    tool = _tool_of(plan, step)
    if step.kind == StepKind.MODEL:
        caller = state.steps[step.parent or ROOT]
        config = plan.models[caller.detail.get("speaker", caller.name)]
        request = [config.model_dump(include=_MODEL_SETTINGS), await prompt_of(store, plan, state, step.path)]
    elif step.kind == StepKind.COMPACTION:
        # Its input only says which messages to sum up. Those are made of the steps before it.
        visits = visits_of(state, step.parent or ROOT)
        steps = (each for visit in visits for each in state.below(visit.path))
        before = [[each.input, result_text(each)] for each in takewhile(lambda each: each.path != step.path, steps)]
        config = plan.models[visits[-1].detail.get("speaker", visits[-1].name)]
        request = [config.model_dump(include=_MODEL_SETTINGS | {"system"}), step.input, before]
    elif tool and builtin_of(tool) is ASK_HUMAN:
        request = [step.name, step.input, [tool.config.get(key) for key in _QUESTION_SETTINGS]]
    elif tool:
        request = [step.name, step.input, tool.implementation, tool.config]
    elif step.kind == StepKind.QUESTION:
        request = [step.name, step.input]
    else:
        return None
    return digest([step.kind, without_whereabouts(request, state.run_id)])


def cached_request_of(plan: Plan, step: Step) -> str:
    """Return a digest of a step's input and of the definitions that it can reach. It stands for cached work."""
    definitions = [(plan.agents.get(name) or plan.tools[name]).model_dump() for name in plan.reach(step.name)]
    models = [config.model_dump(include=_MODEL_SETTINGS | {"system"}) for config in plan.models_below(step.name)]
    return digest([step.input, definitions, models])


def has_result(step: Step) -> bool:
    """Tell whether a past step ended in a way that can stand for the same request today."""
    if step.error is None:
        return step.status == Status.DONE and step.detail.get("sampled", True)
    return step.kind != StepKind.MODEL and step.error.kind in _OUTCOMES_OF_A_CALL


def without_whereabouts(value: Json, *run_ids: str) -> str:
    """Return a value's JSON without what differs from run to run: the id, and the folder that is named after it."""
    text = compact(value)
    for run_id in run_ids:
        if run_id in text:
            text = re.sub(rf"(?<![^\s\"'(])/[^\s\"']*/output/{run_id}", "", text).replace(run_id, "")
    return text


class Backtest:
    """The interceptor of one backtest's run."""

    def __init__(self, past: PastCall) -> None:
        self._past = past
        self._unused: defaultdict[str, list[str]] = defaultdict(list)
        """The paths of the past steps that have not been taken yet, by what each asked for."""
        for path, request in past.requests.items():
            self._unused[request].append(path)

    async def intercept(self, scope: Scope, call: StepCall, body: Body) -> tuple[Scope, StepCall, Body]:
        """Give the step what chance gave it before, and a body that looks in the record first."""
        detail = cast(dict[str, Json], dict(call.detail or {}))
        old = self._past.state.steps.get(call.path)
        if old and (old.kind, old.name) == (call.kind, call.name):
            detail |= {key: old.detail.get(key) for key in _CHANCE_DETAIL if key in old.detail}
        if "conversation" in detail and call.path != ROOT:
            detail["conversation"] += f"~{scope.run.state.run_id}"  # The runs of a backtest must not hear each other.
        return scope, call._replace(detail=cast(StepDetail, detail)), partial(self._take_or_run, body)

    async def _take_or_run(self, body: Body, scope: Scope, input: Json) -> Json:
        run, step = scope.run, scope.step
        if not step.detail.get("sampled", True):
            return await body(scope, input)
        request = await request_of(run.store, run.plan, run.state, step)
        old = self._past.state.steps.get(step.path)
        if request is None and old and old.detail.get("cached") and old.name == step.name:
            request = cached_request_of(run.plan, step)
        if request is not None and (match := self._take(request, step)):
            return _copy(match, scope)
        if reason := self._why_not(run.plan, step):
            raise Failure(ErrorKind.UNRECORDED, reason, status=Status.STOPPED, caught_at=ROOT)
        return await body(scope, input)

    def _take(self, request: str, step: Step) -> Step | None:
        """Return a past step that asked for the same. Each serves once, and the one at the same path is preferred."""
        steps = self._past.state.steps
        if self._past.requests.get(step.path) == request and (step.retried or step.path in self._unused[request]):
            path = step.path
        elif self._unused[request]:
            path = self._unused[request][0]
        else:
            return None
        if path in self._unused[request]:
            self._unused[request].remove(path)
        return steps[path]

    def _why_not(self, plan: Plan, step: Step) -> str | None:
        """Say why a step that the record has no match for may not run, or return None if it may."""
        if step.kind == StepKind.QUESTION:
            return f"{step.path or step.name} would ask a question that nobody answered in the past run."
        if tool := _tool_of(plan, step):
            if tool.acts:
                return f"{tool.name} would act, and the past run has no call of it with these arguments."
            if builtin_of(tool) is RECALL:
                return f"{tool.name} would look for notes that the past run did not look for."
            if is_remote(tool):
                return f"{tool.name} would start a run on another server."
            return None
        if step.kind in FREE_KINDS or self._past.may_pay:
            return None
        return f"{step.name} would call its model."


def _tool_of(plan: Plan, step: Step) -> Tool | None:
    """Return the tool that a step calls. A judge, an approval and an interviewer's question only have a tool's name."""
    tool = plan.tool(step.name)
    if tool is None or "speaker" in step.detail:
        return None
    if step.kind == StepKind.QUESTION:
        return tool if builtin_of(tool) is ASK_HUMAN else None
    return tool if step.kind in (StepKind.TOOL, StepKind.EVALUATOR) else None


def _copy(old: Step, scope: Scope) -> Json:
    """End the current step as the past one did."""
    detail = cast(StepDetail, {key: old.detail.get(key) for key in _COPIED_DETAIL if key in old.detail})
    detail["copied"] = True
    scope.note(**detail)
    if old.error:
        raise Failure(old.error.kind, old.error.message, status=old.status)
    return old.output
