"""The definitions that a run starts with, and keeps whatever happens to the files."""

import hashlib
from functools import cached_property

from pydantic import Field

from workbench.definitions.builtins import ASK_HUMAN, builtin_of
from workbench.definitions.fields import Model
from workbench.definitions.graph.topology import Topology, reachable
from workbench.definitions.models import AUTO, Agent, Tool
from workbench.definitions.script import Case, Script
from workbench.definitions.servers import defined_as, is_remote, is_server, member, server_of
from workbench.records.enums import StepKind
from workbench.records.model_config import ModelConfig


class Plan(Model):
    """Every agent, tool and prompt that a run can reach. It is stored once for all the runs that share it."""

    agents: dict[str, Agent]
    tools: dict[str, Tool]
    models: dict[str, ModelConfig] = Field(alias="speakers")
    """How each model is called: by agent, interview tool, or `agent/judge#N` for the Nth evaluator of an agent."""
    folders: dict[str, str]
    """Where each agent's file is, relative to the workspace."""
    script: Script | None
    stub: bool = False

    @property
    def scripted(self) -> bool:
        """Whether a script or stubs stand in for every model."""
        return self.stub or self.script is not None

    @cached_property
    def text(self) -> str:
        """The JSON that is stored."""
        return self.model_dump_json(exclude_unset=True, by_alias=True)

    @cached_property
    def hash(self) -> str:
        """The SHA-256 of `text`, by which a run names its plan."""
        return hashlib.sha256(self.text.encode()).hexdigest()

    @cached_property
    def topologies(self) -> dict[str, Topology]:
        """The structure of each graph, by name."""
        return {name: Topology(agent.graph) for name, agent in self.agents.items() if agent.graph}

    @cached_property
    def servers(self) -> list[str]:
        """The MCP servers that the run can reach."""
        return [name for name, tool in self.tools.items() if is_server(tool)]

    @cached_property
    def calls_remote(self) -> bool:
        """Whether the run can start a run on another server."""
        return any(map(is_remote, self.tools.values()))

    @cached_property
    def earns_autonomy(self) -> bool:
        """Whether any node has `min_confidence: auto`."""
        return any(node.min_confidence == AUTO for graph in self.topologies.values() for node in graph.nodes.values())

    def tool(self, name: str) -> Tool | None:
        """Find a tool by name, also one of an MCP server that no definition names but a model can call."""
        if tool := self.tools.get(name):
            return tool
        server = server_of(name, self.servers)
        return None if server is None else member(self.tools[server], name)

    def script_for(self, tool: Tool) -> list[Case] | None:
        """Return the cases that stand in for a tool, if any. Those of an MCP server stand in for all its tools."""
        if self.script is None or tool.name in self.models:  # An interview's cases are its model's.
            return None
        return self.script.get(tool.name, self.script.get(defined_as(tool)) if tool.builtin else None)

    def kind_of(self, name: str) -> StepKind:
        """Return the kind of the step that calls this agent or tool."""
        if agent := self.agents.get(name):
            return StepKind.GRAPH if agent.graph else StepKind.AGENT
        tool = self.tools.get(name)
        if tool and builtin_of(tool) is ASK_HUMAN:
            return StepKind.QUESTION
        return StepKind.TOOL

    def reach(self, name: str) -> list[str]:
        """Return the name, and every agent and tool that it can call at any depth."""
        return reachable(name, self._called_by)

    def models_below(self, name: str) -> list[ModelConfig]:
        """Return the models that a call of the name can use, at any depth."""
        reached = self.reach(name)
        return [config for key, config in self.models.items() if key.partition("/judge#")[0] in reached]

    def _called_by(self, name: str) -> list[str]:
        agent = self.agents.get(name)
        if agent is None:
            return []
        called = [node.target for node in agent.graph.nodes] if agent.graph else []
        called += agent.tools
        called += [member.to for member in agent.team]
        called += [evaluator.check for evaluator in agent.evaluators]
        return [each for each in called if each]
