"""Calling an agent, a graph or a tool by name: one mechanism for nodes, tool calls and delegation."""

from functools import partial

from workbench.engine import cache
from workbench.engine.agent import answering
from workbench.engine.scope import Body, Scope, StepCall
from workbench.engine.steps import run_step
from workbench.engine.tool import calling, mcp, remote_budget
from workbench.values import Json, to_micros


async def invoke(scope: Scope, call: StepCall, cache_key: list[Json] | None = None) -> Json:
    """Run the agent, graph or tool that the call names as a step, and return its output.

    `cache_key`, if given, asks for caching and holds what else the result depends on.
    """
    plan = scope.run.plan
    if scope.accounts and plan.calls_remote:
        remote_budget.restore(scope)
    body: Body
    if agent := plan.agents.get(call.name):
        body = partial(answering.run_agent, agent)
        if plan.servers and not plan.stub:  # a stubbed model calls no tool, so no server is started for it
            body = partial(mcp.after_listing, agent, body)
        # The root's cap was settled when the run began, and may be above the agent's own.
        if agent.budget is not None and scope.path is not None:
            budget = to_micros(agent.budget)
            if call.budget_micros is not None:
                budget = min(budget, call.budget_micros)
            call = call._replace(budget_micros=budget)
    else:
        tool = plan.tool(call.name)
        assert tool
        body = partial(calling.run_tool, tool)
    if cache_key is not None or (agent and agent.cache):
        body = partial(cache.through_cache, body, cache_key or [])
    return await run_step(scope, call, body)
