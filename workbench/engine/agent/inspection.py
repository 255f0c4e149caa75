"""Rebuilds what an agent's model was sent, for `show --prompt`, replay and `conversations`."""

from copy import deepcopy

from workbench.engine.agent import shortening
from workbench.engine.agent.conversations import exchanges_before, messages_of, whole_conversation
from workbench.engine.agent.loop import without_delegates
from workbench.engine.agent.tool_schemas import with_sendable_tools
from workbench.engine.agent.transcript import continued, rebuild
from workbench.engine.tool.mcp import with_offers
from workbench.errors import NotFound, suggest
from workbench.records.enums import StepKind
from workbench.records.events import timestamp
from workbench.records.file_blocks import within_call_limits
from workbench.records.listings import Turn, TurnView
from workbench.records.messages import Prompt
from workbench.records.plan import Plan
from workbench.records.results import error_data
from workbench.records.state import RunState
from workbench.store.protocol import Store


async def prompt_of(store: Store, plan: Plan, state: RunState, path: str) -> Prompt:
    """Return what the model was sent at `path`, which is a model step or a compaction that asked for a summary."""
    step = state.steps.get(path)
    if step is None or not step.has_prompt or step.parent is None:
        calls = [path for path, step in state.steps.items() if step.has_prompt]
        raise NotFound(f"Run {state.run_id} has no model call at {path!r}.{suggest(path, calls)}")
    caller = state.steps[step.parent]
    config = with_offers(plan.models[caller.detail.get("speaker", caller.name)], plan, state)
    if caller.detail.get("alone"):
        config = without_delegates(config, plan.agents[caller.name])
    earlier = await exchanges_before(store, state, caller.path)
    messages = continued(messages_of(earlier, caller), state, caller.path, until=path)
    if step.kind == StepKind.COMPACTION:
        config = shortening.summariser_config(config, step.input)
        messages = [shortening.summary_request(messages, step.input, step.detail["shown_characters"])]
    else:
        messages = shortening.as_sent(messages)
    # The plan is shared between runs, so the caller gets copies of its parts.
    return {
        "model": config.model,
        "system": config.system,
        "tools": deepcopy(with_sendable_tools(config).tools),
        "output_schema": deepcopy(config.output_schema),
        "messages": list(within_call_limits(messages)),
    }


async def describe_turns(store: Store, turns: list[Turn]) -> list[TurnView]:
    """Describe each turn of a conversation. A fork's conversation begins with the original's turns."""
    views: list[TurnView] = []
    for state, path in await whole_conversation(store, turns):
        step = state.steps[path]
        views.append(
            {
                "run_id": state.run_id,
                "path": path,
                "agent": step.name,
                "at": timestamp(step.started_at),
                "status": state.status_of(step).value,
                "error": error_data(step.error),
                "cost_micros": step.cost_micros,
                "messages": rebuild(state, path),
            }
        )
    return views
