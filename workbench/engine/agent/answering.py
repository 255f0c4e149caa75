"""An agent's step: its caps and rights, and for a plain agent its answers until the evaluators accept one."""

from functools import partial

from workbench.definitions.models import Agent
from workbench.definitions.schemas import violations
from workbench.display.formatting import duration
from workbench.engine import ledger
from workbench.engine.agent import conversations, evaluators, loop, memory
from workbench.engine.clock import OutOfTime, timed
from workbench.engine.failures import Failure
from workbench.engine.graph import running
from workbench.engine.scope import Scope
from workbench.values import MAX_DEPTH, Json, as_text

_MAX_RECURSIONS = 2_000
_APPROVALS = ("none", "acts", "all")


async def run_agent(agent: Agent, scope: Scope, input: Json) -> Json:
    if len(scope.via) >= MAX_DEPTH:
        raise Failure("depth", f"{agent.name} is nested more than {MAX_DEPTH} agents deep. End the recursion sooner.")
    if "continues" not in scope.step.detail:
        require_valid(agent, "input", input)
    scope = _narrow(scope, agent)
    work = partial(_run_graph if agent.graph else _answer, agent, input)
    if agent.timeout is None:
        return await work(scope)
    try:
        return await timed(scope, "agent", agent.timeout, work, through_crashes=True)
    except OutOfTime:
        limit = duration(round(agent.timeout * 1000))
        raise Failure("time", f"{agent.name} reached its timeout of {limit}.", status="stopped") from None


def require_valid(agent: Agent, side: str, value: Json) -> None:
    schema = agent.input_schema if side == "input" else agent.output_schema
    if schema is not None and (wrong := violations(schema, value)):
        raise Failure(
            f"invalid_{side}", f"The {side} of {agent.name} does not fit its {side}_schema: {' '.join(wrong)}"
        )


def _narrow(scope: Scope, agent: Agent) -> Scope:
    if agent.token_budget is not None:
        scope = scope.capped(ledger.TOKENS, agent.token_budget, scope.step.usage.total)
    depth = scope.depth
    # An agent that names no limit leaves that of the coordinator above it as it is.
    if "max_depth" in agent.model_fields_set or (agent.delegates and depth is None):
        depth = agent.max_depth if depth is None else min(depth, agent.max_depth)
    roles = () if agent.roles is None else ((agent.name, frozenset(agent.roles)),)
    scope = scope._replace(
        via=(*scope.via, agent.name),
        role_limits=scope.role_limits + roles,
        approval=max(scope.approval, agent.approval, key=_APPROVALS.index),
        depth=depth,
        input=conversations.visits_of(scope.run.state, scope.here)[0].input,
    )
    return memory.narrow(scope, agent) if agent.memory else scope


async def _run_graph(agent: Agent, input: Json, scope: Scope) -> Json:
    # Recursion through a fan-out grows wide long before it grows deep.
    run, recurs = scope.run, agent.name in scope.via[:-1]
    if recurs and run.recursions >= _MAX_RECURSIONS:
        raise Failure(
            "depth", f"{agent.name} has called itself {_MAX_RECURSIONS:,} times over. End the recursion sooner."
        )
    run.recursions += recurs
    try:
        output = await running.run_graph(scope, agent, input)
    finally:
        run.recursions -= recurs
    require_valid(agent, "output", output)
    return output


async def _answer(agent: Agent, input: Json, scope: Scope) -> Json:
    message = as_text(input)
    speaker = loop.speaker_for(scope, agent)
    past = await conversations.history(scope, speaker)
    notes = await memory.briefing(scope, message) if agent.memory else None
    talk = loop.AgentLoop(scope, speaker, agent, past, notes)
    rejections = 0
    while True:
        answer = await talk.answer(message)
        feedback = None if scope.run.plan.stub else await evaluators.objection(scope, agent, talk, answer)
        if feedback is None:
            return answer
        rejections += 1
        # A resume or a retry grants as many attempts again.
        if rejections - scope.step.detail.get("rejections_spent", 0) >= agent.max_attempts:
            scope.note(rejections_spent=rejections)
            attempts = f"max_attempts is {agent.max_attempts}"
            raise Failure(
                "rejected", f"No answer of {agent.name} was accepted ({attempts}). Last objection: {feedback}"
            )
        message = feedback
