"""Which agents are served, and how each is described as a tool."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from mcp import types

from workbench.definitions.models import Agent
from workbench.errors import WorkbenchError, suggest
from workbench.records.workspace import WorkspaceSnapshot
from workbench.values import Json, JsonObject

_LONGEST_NAME = 64
_DEFINITIONS = ("$defs", "definitions")


class Offer(NamedTuple):
    """An agent as a tool."""

    name: str
    agent: Agent

    def tool(self) -> types.Tool:
        """Describe the tool to a client."""
        description = self.agent.description or f"Run the agent {self.agent.name}."
        return types.Tool(name=self.name, description=description, input_schema=self._parameters())

    def input_from(self, arguments: JsonObject) -> Json:
        """Return the run's input. Raises WorkbenchError for an argument that would be lost."""
        if self._takes_an_object():
            return arguments
        if unknown := arguments.keys() - {"input"}:
            raise WorkbenchError(f"{self.name} has no argument {min(unknown)!r}. It takes only `input`.")
        return arguments.get("input", "")

    def _takes_an_object(self) -> bool:
        schema = self.agent.input_schema or {}
        return bool(schema.get("type", "object" if "properties" in schema else None) == "object")

    def _parameters(self) -> JsonObject:
        schema = self.agent.input_schema
        if schema and self._takes_an_object():
            return schema | {"type": "object"}
        if schema is None and self.agent.graph:
            kinds = [{"type": "string"}, {"type": "object"}, {"type": "array", "items": {}}]
            return {"type": "object", "properties": {"input": {"anyOf": kinds, "description": "Usually text."}}}
        schema = schema or {"type": "string", "description": "The message for the agent."}
        # A `$ref` starts from the root, so what it points at must stay there.
        definitions = {key: schema[key] for key in _DEFINITIONS if key in schema}
        inner = {key: value for key, value in schema.items() if key not in definitions}
        return {"type": "object", "properties": {"input": inner}, "required": ["input"], **definitions}


class Offers:
    """The tools that are served while the workspace is as in one snapshot."""

    def __init__(self, workspace: WorkspaceSnapshot, names: Sequence[str]) -> None:
        """Without `names`, it serves every agent that no other uses. One that has errors is left out."""
        self.served = set(names) or {name for name, item in workspace.listed.items() if not item.is_part}
        self.agents: dict[str, Offer] = {}
        # Those whose names need no change choose first.
        for name in sorted(self.served & workspace.agents.keys(), key=lambda name: (name != _plain(name), name)):
            offer = Offer(self._free_name(name), workspace.agents[name])
            self.agents[offer.name] = offer
        self.fetcher = self._free_name("get_run")
        """The name of the tool that fetches a run's result."""

    def tools(self) -> list[types.Tool]:
        """Describe every tool."""
        fetcher = types.Tool(
            name=self.fetcher,
            description="Wait for a run that another tool of this server has started, and return its result. "
            "Use it when that tool said that the run was still running, or waiting for a person.",
            input_schema={"type": "object", "properties": {"run_id": {"type": "string"}}, "required": ["run_id"]},
        )
        return [*(offer.tool() for offer in self.agents.values()), fetcher]

    def find(self, name: str) -> Offer:
        """Return the agent behind a tool. Raises WorkbenchError."""
        if name in self.agents:
            return self.agents[name]
        if name in self.served:
            raise WorkbenchError(f"The definition of {name!r} is gone or has errors. See `workbench check`.")
        raise WorkbenchError(f"There is no tool named {name!r}.{suggest(name, self.agents)}")

    def _free_name(self, wanted: str) -> str:
        name, number = _plain(wanted), 1
        while name in self.agents:
            number += 1
            suffix = f"_{number}"
            name = _plain(wanted)[: _LONGEST_NAME - len(suffix)] + suffix
        return name


def _plain(name: str) -> str:
    """Return a name that every model's API takes for a tool."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:_LONGEST_NAME]
