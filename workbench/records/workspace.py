"""A workspace's definitions as a front end lists them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from workbench.definitions.models import Agent, Tool
from workbench.definitions.problems import Problem
from workbench.values import Json


class Example(NamedTuple):
    """A folder that offers sample inputs, and a script with which to run them without a model."""

    name: str
    """The folder's name."""
    agent: str
    script: Path
    inputs: list[Json]


class Listed(NamedTuple):
    """An agent, or a broken file that no agent reaches."""

    name: str
    kind: str
    description: str
    file: str
    """Relative to the workspace, as are the files of its problems."""
    problems: list[Problem]
    is_part: bool = False
    """Another agent uses it."""
    example: Example | None = None
    reach: tuple[str, ...] = ()
    """Its own name, and those of all that a run of it can call."""

    @property
    def errors(self) -> int:
        """How many of its problems keep it from running."""
        return sum(problem.severity == "error" for problem in self.problems)

    @property
    def warnings(self) -> int:
        """How many of its problems do not."""
        return len(self.problems) - self.errors


@dataclass(frozen=True, eq=False)
class WorkspaceSnapshot:
    """The workspace as its files were at one moment."""

    listed: dict[str, Listed] = field(default_factory=dict)
    agents: dict[str, Agent] = field(default_factory=dict)
    """The agents that are fit to run."""
    tools: dict[str, Tool] = field(default_factory=dict)

    def has_node(self, graph: str, node: str) -> bool:
        """Tell whether that graph is fit to run and has a node with that id."""
        agent = self.agents.get(graph)
        return bool(agent and agent.graph and any(each.id == node for each in agent.graph.nodes))
