"""A caller may lower a run's cap, but never lift it above what the workspace sets."""

from workbench.definitions.models import Agent
from workbench.server.callers import Caller
from workbench.values import MICROS_PER_DOLLAR


def lowered_budget(caller: Caller, name: str | None, asked: float | None) -> float | None:
    """Return the budget that was asked for, if it is below the cap of this agent, or with no name of a batch.

    None leaves that cap.
    """
    cap = _cap(caller, caller.catalog.agents.get(name or ""))
    if asked is not None and (cap is None or asked < cap):
        return asked
    return None


async def budget_on_resume(caller: Caller, run_id: str, asked: float) -> float:
    """Limit a budget to the workspace's cap, or to a higher one that the run was given on the server itself."""
    state = await caller.client.state(run_id)
    name = state.header["agent"]
    agent = caller.catalog.agents.get(name)
    if agent is None:
        plan = await caller.client.plan(run_id)
        agent = plan.agents.get(name)
    cap = _cap(caller, None if "batch" in state.header else agent)
    if cap is None:
        return asked
    present_budget = (state.header["budget_micros"] or 0) / MICROS_PER_DOLLAR
    return min(asked, max(cap, present_budget))


def _cap(caller: Caller, agent: Agent | None) -> float | None:
    """Return the budget that the workspace sets for a run of this agent."""
    if agent and agent.budget is not None:
        return agent.budget
    return caller.catalog.settings.budget
