"""The definitions that a run starts with, and keeps whatever happens to the files."""

import hashlib
import os
from functools import cached_property

from workbench.definitions.catalog import Catalog
from workbench.definitions.fields import Model
from workbench.definitions.graph.topology import Topology
from workbench.definitions.models import Agent, Tool
from workbench.definitions.script import Script
from workbench.definitions.servers import is_remote, is_server, member, not_callable, server_of
from workbench.engine.agent.prompts import speakers_of
from workbench.errors import WorkbenchError
from workbench.providers.base import ModelConfig


class Plan(Model):
    agents: dict[str, Agent]
    tools: dict[str, Tool]
    speakers: dict[str, ModelConfig]
    """By agent, interview tool, or `agent/judge#N` for the Nth evaluator of an agent."""
    folders: dict[str, str]
    """Where each agent's file is, relative to the workspace."""
    script: Script | None
    stub: bool = False

    @classmethod
    def make(cls, catalog: Catalog, name: str, script: Script | None, stub: bool = False) -> "Plan":
        catalog.require(name)
        if name in catalog.tools and is_server(catalog.tools[name]):
            raise WorkbenchError(not_callable(name))
        reached = sorted(catalog.reach(name))
        agents = {name: catalog.agents[name] for name in reached if name in catalog.agents}
        return cls(
            agents=agents,
            tools={name: catalog.tools[name] for name in reached if name in catalog.tools},
            speakers={key: speaker for name in reached for key, speaker in speakers_of(catalog, name)},
            folders={name: os.path.relpath(catalog.files[name].parent, catalog.folder) for name in agents},
            script=script,
            stub=stub,
        )

    @property
    def scripted(self) -> bool:
        return self.stub or self.script is not None

    @cached_property
    def text(self) -> str:
        return self.model_dump_json(exclude_unset=True, by_alias=True)

    @cached_property
    def hash(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    @cached_property
    def topologies(self) -> dict[str, Topology]:
        return {name: Topology(agent.graph) for name, agent in self.agents.items() if agent.graph}

    @cached_property
    def servers(self) -> list[str]:
        """The MCP servers that the run can reach."""
        return [name for name, tool in self.tools.items() if is_server(tool)]

    @cached_property
    def calls_remote(self) -> bool:
        return any(map(is_remote, self.tools.values()))

    def tool(self, name: str) -> Tool | None:
        """Also finds the tools of MCP servers that no definition names, which a model can call."""
        if tool := self.tools.get(name):
            return tool
        server = server_of(name, self.servers)
        return None if server is None else member(self.tools[server], name)

    def kind_of(self, name: str) -> str:
        """The kind of the step that calls it."""
        if agent := self.agents.get(name):
            return "graph" if agent.graph else "agent"
        tool = self.tools.get(name)
        return "question" if tool and tool.builtin and tool.implementation == "ask_human" else "tool"

    def reach(self, name: str) -> list[str]:
        """The name, and every agent and tool that it can call at any depth."""
        found = [name]
        for reached in found:
            if agent := self.agents.get(reached):
                called = [node.target for node in agent.graph.nodes] if agent.graph else []
                called += [*agent.tools, *(member.to for member in agent.team), *(e.check for e in agent.evaluators)]
                found += [name for name in dict.fromkeys(called) if name and name not in found]
        return found

    def speakers_below(self, name: str) -> list[ModelConfig]:
        reached = self.reach(name)
        return [speaker for key, speaker in self.speakers.items() if key.partition("/judge#")[0] in reached]
