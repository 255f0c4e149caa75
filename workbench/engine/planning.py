"""What is settled before a run takes its first step: its plan, and what this process runs it with."""

import copy
import os
from typing import NamedTuple

from workbench.definitions.catalog import Catalog
from workbench.definitions.script import Script
from workbench.definitions.servers import is_server, not_callable
from workbench.engine.agent.prompts import model_configs_of
from workbench.engine.agent.skill_files import skill_tools
from workbench.engine.environment import Environment
from workbench.errors import WorkbenchError, suggest
from workbench.providers.pool import TierProviders
from workbench.records.past import PastCall
from workbench.records.plan import Plan
from workbench.records.state import RunState
from workbench.values import JsonObject


class RunSetup(NamedTuple):
    """All that a run needs besides its journal. Making it can be refused, so it is made before anything is written."""

    plan: Plan
    environment: Environment
    providers: TierProviders
    original: RunState | None
    """The run that this one is a fork of."""
    past: PastCall | None = None
    """What a backtest's run may take from the record."""


def make_plan(catalog: Catalog, name: str, script: Script | None = None, stub: bool = False) -> Plan:
    """Gather the definitions that a run of `name` can reach. Raises WorkbenchError if any of them is faulty."""
    catalog.require(name)
    if name in catalog.tools and is_server(catalog.tools[name]):
        raise WorkbenchError(not_callable(name))
    reached = sorted(catalog.reach(name))
    agents = {name: catalog.agents[name] for name in reached if name in catalog.agents}
    tools = {name: catalog.tools[name] for name in reached if name in catalog.tools}
    tools |= {tool.name: tool for agent in agents.values() if not agent.graph for tool in skill_tools(catalog, agent)}
    return Plan(
        agents=agents,
        tools=tools,
        speakers={key: config for name in reached for key, config in model_configs_of(catalog, name)},
        folders={name: os.path.relpath(catalog.files[name].parent, catalog.folder) for name in agents},
        script=script,
        stub=stub,
    )


def with_output_schema(catalog: Catalog, name: str, schema: JsonObject) -> Catalog:
    """Return the catalog with this schema on the named agent, if that is a plain agent which has none."""
    agent = catalog.agents.get(name)
    if agent is None or agent.graph or agent.output_schema is not None:
        return catalog
    changed = copy.copy(catalog)
    changed.agents = catalog.agents | {name: agent.model_copy(update={"output_schema": schema})}
    return changed


def on_tier(catalog: Catalog, tier: str) -> Catalog:
    """Return the catalog with every agent on one tier. Judges keep theirs, so that all tiers are judged alike."""
    catalog.require_settings()
    tiers = catalog.settings.models
    if tier not in tiers:
        raise WorkbenchError(f"There is no tier {tier!r}.{suggest(tier, tiers)} Use: {', '.join(tiers)}.")
    moved = copy.copy(catalog)
    moved.agents = {
        name: agent if agent.graph else agent.model_copy(update={"model_tier": tier})
        for name, agent in catalog.agents.items()
    }
    return moved
