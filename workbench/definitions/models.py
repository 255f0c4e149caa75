"""Agents, graphs and tool definitions.

A run stores these with `model_dump(exclude_unset=True)` and validates them again when it resumes, so a later
version must go on accepting whatever an earlier one did.
"""

from typing import Final, Literal

from pydantic import Field

from workbench.definitions.fields import Count, Dollars, Duration, Effort, Model
from workbench.values import Json, JsonObject

# An edge names these in place of a node, for the two ends of the graph.
START = "START"
END = "END"
# These two routes are not labels: one fires when no other edge does, and the other when the node fails.
ELSE = "else"
ERROR = "error"
AUTO: Final = "auto"
"""The `min_confidence` of a node that earns its threshold from people's answers."""


class Cache(Model):
    """Sets the template that a cached result is kept under."""

    key: str


class Memory(Model):
    """Sets which memories an agent sees, and whether it may add to them."""

    scope: str | None = None
    read_only: bool = False


class Evaluator(Model):
    """Tests an agent's answer, with either a `check` (a tool) or a `judge` (a rubric for a model)."""

    check: str | None = None
    judge: str | None = None
    model_tier: str = "default"
    sample: float = Field(default=1, ge=0, le=1)


class Delegate(Model):
    """Names an agent that another may hand work to, and what it may spend."""

    to: str
    budget: Dollars | None = None


class Node(Model):
    """Defines one node of a graph: what it calls, with which input, and how often."""

    id: str
    ref: str | None = None
    value: Json = None
    input: Json = None
    merge: Literal["concat", "list", "object", "majority"] = "concat"
    route_on: str | None = None
    min_confidence: float | Literal["auto"] | None = None
    max_error: float = Field(default=0.05, gt=0, le=0.25)
    audit: float = Field(default=0.05, gt=0, le=1)
    forward: Json = None
    files: str | list[str] | None = None
    attach: str | list[str] | None = None
    conversation: str | None = None
    max_visits: Count | None = None
    over: str | None = None
    into: str | None = None
    concurrency: Count = 8
    on_item_error: Literal["fail", "collect"] = "fail"
    retries: int = Field(default=0, ge=0)
    timeout: Duration | None = None
    cache: bool | Cache = False

    def has(self, key: str) -> bool:
        """Say whether the key was written, which matters because null is a valid `value`, `input` or `forward`."""
        return key in self.model_fields_set

    @property
    def target(self) -> str | None:
        """Return the name of the agent or tool that the node calls, or None for a `value` node."""
        if self.has("value"):
            return None
        return self.ref or self.id


class Edge(Model):
    """Joins two nodes, and may fire only on a condition or a route."""

    source: str = Field(alias="from")
    to: str
    condition: str | None = None
    route: str | None = None

    @property
    def plain(self) -> bool:
        """Say whether the edge has neither a condition nor a route."""
        return self.condition is None and self.route is None


class Graph(Model):
    """Defines a graph. In a catalog, `flow` and list order have been written out as `nodes` and `edges`."""

    nodes: list[Node] = Field(default_factory=list)
    edges: list[Edge] | None = None
    flow: str | None = None
    max_visits: Count = 10


class Agent(Model):
    """Defines an agent: a model with a prompt and tools or, if `graph` is set, a graph of agents and tools."""

    name: str
    description: str = ""
    system_prompt: str = ""
    model_tier: str = "default"
    thinking: bool | None = None
    effort: Effort | None = None
    max_output_tokens: Count | None = None
    tools: list[str] = Field(default_factory=list)
    skills: list[str] = Field(default_factory=list)
    input_schema: JsonObject | None = None
    output_schema: JsonObject | None = None
    max_steps: Count = 10
    compact: bool = True
    budget: Dollars | None = None
    token_budget: Count | None = None
    timeout: Duration | None = None
    max_conversation_steps: Count | None = None
    evaluators: list[Evaluator] = Field(default_factory=list)
    max_attempts: Count = 3
    memory: bool | Memory = False
    cache: bool | Cache = False
    delegates: list[str | Delegate] = Field(default_factory=list)
    max_depth: int = Field(default=1, ge=0)
    roles: list[str] | None = None
    shared_with: str | None = Field(default=None, min_length=1)
    approval: Literal["none", "acts", "all"] = "none"
    graph: Graph | None = None

    @property
    def team(self) -> list[Delegate]:
        """List the delegates, with each bare name turned into a Delegate."""
        return [Delegate(to=entry) if isinstance(entry, str) else entry for entry in self.delegates]


class ApprovalRule(Model):
    """Sets which calls of a tool wait for a person, and for whom."""

    when: str | None = None
    to: str | None = None


class ToolDefinition(Model):
    """Defines a tool by giving a built-in or a Python function a name and settings."""

    name: str
    description: str = ""
    implementation: str
    config: JsonObject = Field(default_factory=dict)
    version: str | int | float | None = None
    approval: bool | ApprovalRule = False
    roles: list[str] | None = None
    acts: bool | None = None
    idempotent: bool | None = None


class Tool(Model):
    """A callable tool: a built-in or a Python function, with its definition (if it has one) applied."""

    name: str
    description: str
    implementation: str
    """The name of the built-in or of the Python function."""
    builtin: bool
    parameters: JsonObject
    """JSON Schema of the arguments that a caller may give, in order. What `config` fixes is left out."""
    returns: JsonObject | None = None
    config: JsonObject = Field(default_factory=dict)
    """For a built-in: valid, in `snake_case`, with durations in seconds and defaults filled in."""
    connection: JsonObject = Field(default_factory=dict, exclude=True, repr=False)
    """The settings that say how to reach a server. They may hold secrets, so a run does not keep them."""
    folder: str = "."
    """Where relative paths in `config` start, relative to the workspace so that the workspace can move."""
    version: str | None = None
    acts: bool = False
    idempotent: bool = False
    approval: bool | ApprovalRule = False
    roles: list[str] = Field(default_factory=list)


class Skill(Model):
    """Holds instructions that an agent can load when it needs them."""

    name: str
    description: str = ""
    instructions: str
