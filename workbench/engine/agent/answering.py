"""Runs an agent's step: applies its caps and rights, then runs its graph or asks its model until an answer passes."""

from functools import partial
from typing import Literal

from workbench.definitions.models import Agent
from workbench.definitions.schemas import violations
from workbench.display.formatting import duration
from workbench.engine import ledger
from workbench.engine.agent import conversations, evaluators, memory
from workbench.engine.agent.loop import AgentLoop, model_config_for
from workbench.engine.clock import OutOfTime, timed
from workbench.engine.failures import Failure
from workbench.engine.graph import running
from workbench.engine.scope import Scope
from workbench.records.enums import ErrorKind, Status
from workbench.values import MAX_DEPTH, Json, as_text

_MAX_RECURSIONS = 2_000
_APPROVALS = ("none", "acts", "all")
"""From the least strict to the most."""


async def run_agent(agent: Agent, scope: Scope, input: Json) -> Json:
    """Do the work of an agent's step, whether it is a graph or a plain agent, and return its output."""
    if len(scope.via) >= MAX_DEPTH:
        raise Failure(
            ErrorKind.DEPTH, f"{agent.name} is nested more than {MAX_DEPTH} agents deep. End the recursion sooner."
        )
    if "continues" not in scope.step.detail:
        _require_valid(agent, "input", input)
    scope = _narrow(scope, agent)
    work = partial(_run_graph if agent.graph else _answer, agent, input)
    if agent.timeout is None:
        return await work(scope)
    try:
        return await timed(scope, "agent", agent.timeout, work, through_crashes=True)
    except OutOfTime:
        limit = duration(round(agent.timeout * 1000))
        raise Failure(ErrorKind.TIME, f"{agent.name} reached its timeout of {limit}.", status=Status.STOPPED) from None


def _require_valid(agent: Agent, side: Literal["input", "output"], value: Json) -> None:
    """Fail unless the value fits the agent's schema for that `side`, which is `input` or `output`."""
    if side == "input":
        schema, kind = agent.input_schema, ErrorKind.INVALID_INPUT
    else:
        schema, kind = agent.output_schema, ErrorKind.INVALID_OUTPUT
    if schema is not None and (wrong := violations(schema, value)):
        raise Failure(kind, f"The {side} of {agent.name} does not fit its {side}_schema: {' '.join(wrong)}")


def _narrow(scope: Scope, agent: Agent) -> Scope:
    """Add the agent's own limits to those of the agents above it."""
    if agent.token_budget is not None:
        scope = scope.with_cap(ledger.TOKENS, agent.token_budget, scope.step.usage.total)
    depth = scope.depth
    # An agent that names no limit leaves that of the coordinator above it as it is.
    if "max_depth" in agent.model_fields_set or (agent.delegates and depth is None):
        depth = agent.max_depth if depth is None else min(depth, agent.max_depth)
    role_limits = scope.role_limits
    if agent.roles is not None:
        role_limits = (*role_limits, (agent.name, frozenset(agent.roles)))
    scope = scope._replace(
        via=(*scope.via, agent.name),
        role_limits=role_limits,
        approval=max(scope.approval, agent.approval, key=_APPROVALS.index),
        depth=depth,
        input=conversations.visits_of(scope.run.state, scope.here)[0].input,
    )
    return memory.narrow(scope, agent) if agent.memory else scope


async def _run_graph(agent: Agent, input: Json, scope: Scope) -> Json:
    run = scope.run
    is_recursive = agent.name in scope.via[:-1]
    # The limit on depth is not enough: recursion through a fan-out grows wide long before it grows deep.
    if is_recursive and run.recursions >= _MAX_RECURSIONS:
        raise Failure(
            ErrorKind.DEPTH, f"{agent.name} has called itself {_MAX_RECURSIONS:,} times over. End the recursion sooner."
        )
    if is_recursive:
        run.recursions += 1
    try:
        output = await running.run_graph(scope, agent, input)
    finally:
        if is_recursive:
            run.recursions -= 1
    _require_valid(agent, "output", output)
    return output


async def _answer(agent: Agent, input: Json, scope: Scope) -> Json:
    """Ask a plain agent, and send each answer back with its feedback until the evaluators accept one."""
    message = as_text(input)
    config = model_config_for(scope, agent)
    history = await conversations.load_history(scope, config)
    notes = await memory.briefing(scope, message) if agent.memory else None
    loop = AgentLoop(scope, config, agent, history, notes)
    rejections = 0
    while True:
        answer = await loop.answer(message)
        if scope.run.plan.stub:
            return answer
        feedback = await evaluators.first_rejection(scope, agent, loop.transcript, answer)
        if feedback is None:
            return answer
        rejections += 1
        # A resume or a retry grants as many attempts again.
        if rejections - scope.step.detail.get("rejections_spent", 0) >= agent.max_attempts:
            scope.note(rejections_spent=rejections)
            attempts = f"max_attempts is {agent.max_attempts}"
            raise Failure(
                ErrorKind.REJECTED, f"No answer of {agent.name} was accepted ({attempts}). Last objection: {feedback}"
            )
        message = feedback
