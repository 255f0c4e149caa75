"""Checks a request for a new run before anything is recorded, and writes its first event."""

import math
import re
import secrets
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from workbench.api.forking import Fork
from workbench.definitions.schemas import violations
from workbench.definitions.script import Script
from workbench.engine.environment import Environment, require_prices
from workbench.errors import Conflict, WorkbenchError, suggest
from workbench.records.plan import Plan
from workbench.values import MAX_INPUT_BYTES, MAX_ITEMS, Json, JsonObject, as_text, clean_text, to_json, to_micros

T = TypeVar("T")

_PART = re.compile(r"(?P<name>[^#\[]+)(?P<visit>#\d+)?(?P<item>\[\d+\])?")
_MAX_DOLLARS = 1e9
_MAX_NAME_CHARACTERS = 500


class RunRequest(NamedTuple):
    name: str
    input: object
    person: str
    budget: float | None = None
    conversation: str | None = None
    key: str | None = None
    concurrency: int | None = None
    """Makes it a batch over the input's items."""
    script: Script | None = None
    stub: bool = False
    breaks: Sequence[str] = ()
    fork: Fork | None = None
    hops: int = 0
    """How many `remote` calls led to it."""

    def header(self, plan: Plan, environment: Environment) -> JsonObject:
        agent, is_batch = plan.agents.get(self.name), self.concurrency is not None
        talks = agent is not None and agent.graph is None and not is_batch
        if self.conversation is not None and not talks:
            raise WorkbenchError(f"Only a plain agent has conversations, and {self.name!r} is not one.")
        if self.stub and self.script is not None:
            raise WorkbenchError("A run takes its replies from a script or from stubs. Give one of the two.")
        input = self._input()
        if is_batch:
            _require_items(input, self.concurrency)
        elif agent:
            if talks and not as_text(input).strip():
                advice = "Give it as an argument, or on standard input."
                raise WorkbenchError(f"{self.name!r} needs a message.").advising(advice)
            if agent.input_schema is not None and (wrong := violations(agent.input_schema, input)):
                error = WorkbenchError(f"The input does not fit the input_schema of {self.name!r}: {' '.join(wrong)}")
                advice = "To give JSON on the command line, add --input-json."
                raise error.advising(advice) if isinstance(input, str) else error

        caps = (self.budget, agent.budget if agent and not is_batch else None, environment.catalog.settings.budget)
        budget = next((budget_micros(cap) for cap in caps if cap is not None), None)
        is_given = self.budget is not None
        if self.fork and not is_given:
            original = self.fork.original.header
            is_given = original.get("budget_given", False)
            budget = original["budget_micros"] if is_given or budget is None else budget
        require_prices(plan, self.name, budget is not None)
        optional = {
            "batch": is_batch and {"concurrency": self.concurrency},
            "budget_given": is_given,
            "stub": self.stub,
            "hops": self.hops,
            "breaks": [_breakpoint(plan, self.name, name) for name in self.breaks],
            "forked_from": self.fork and self.fork.link(plan),
        }
        return {
            "agent": self.name,
            "input": input,
            "person": self.person,
            "conversation_id": (_name("conversation", self.conversation) or secrets.token_hex(8)) if talks else None,
            "key": _name("key", self.key),
            "budget_micros": budget,
            "scripted": plan.scripted,
            "plan": plan.hash,
        } | {key: value for key, value in optional.items() if value}

    def require_same_kind(self, run_id: str, header: JsonObject) -> None:
        """A rehearsal that was started with this key must not pass for the real work."""
        asked = _kind(self.name, self.concurrency is not None, self.stub, self.script is not None)
        earlier = _kind(header["agent"], "batch" in header, "stub" in header, header["scripted"])
        if asked != earlier:
            raise Conflict(f"The key {self.key!r} already belongs to {run_id}, a {earlier}. Use another key.")

    def _input(self) -> Json:
        try:
            input = to_json(self.input)
            size = len(as_text(input).encode())
        except ValueError as error:
            raise WorkbenchError(f"The input cannot be used: {error}.") from None
        if size > MAX_INPUT_BYTES:
            raise WorkbenchError("The input is over the limit of 16 MB. Put it in a file for a tool to read.")
        return input


def listed(what: str, several: Iterable[T]) -> list[T]:
    """Text is iterable too, but nobody means its letters."""
    if isinstance(several, str | bytes):
        raise WorkbenchError(f"{what} is a list. For one, write [{several!r:.60}].")
    return list(several)


def budget_micros(dollars: float) -> int:
    if not (math.isfinite(dollars) and 0 <= dollars <= _MAX_DOLLARS):
        raise WorkbenchError(f"{dollars} is not a budget. Give an amount in dollars, such as 0.50.")
    return to_micros(dollars)


def _kind(name: str, is_batch: bool, is_stubbed: bool, is_scripted: bool) -> str:
    replies = "stubbed " if is_stubbed else "scripted " if is_scripted else ""
    return f"{replies}{'batch' if is_batch else 'run'} of {name!r}"


def _breakpoint(plan: Plan, root: str, name: str) -> str:
    """A node's id, or the path of one visit of it. One that is mistyped would let an action through."""
    nodes = [node for topology in plan.topologies.values() for node in topology.nodes]
    if name not in nodes and not _leads_to_node(plan, root, name):
        known = f"The nodes: {', '.join(nodes[:30])}." if nodes else "Only a graph has nodes."
        raise WorkbenchError(f"There is no node {name!r} to break at.{suggest(name, nodes)} {known}")
    return name


def _leads_to_node(plan: Plan, root: str, path: str) -> bool:
    current, is_node = plan.agents.get(root), False
    for part in path.split("/"):
        if current is None or not (found := _PART.fullmatch(part)):
            return False
        if topology := plan.topologies.get(current.name):
            node = topology.nodes.get(found["name"])
            if node is None or (found["visit"] and not topology.loops[node.id]):
                return False
            current, is_node = plan.agents.get(node.target or ""), not found["item"]
        else:
            team = [member.to for member in current.team]
            current, is_node = plan.agents[found["name"]] if found["name"] in team else None, False
    return is_node


def _require_items(items: Json, concurrency: int | None) -> None:
    if len(items) > MAX_ITEMS:
        raise WorkbenchError(f"A batch has at most {MAX_ITEMS:,} items, and this has {len(items):,}. Split it.")
    if not concurrency or concurrency < 1:
        raise WorkbenchError(f"A concurrency of {concurrency} would run nothing. Give 1 or more.")


def _name(what: str, name: str | None) -> str | None:
    if name is not None and not 0 < len(name.strip()) <= _MAX_NAME_CHARACTERS:
        raise WorkbenchError(f"A {what} is named by 1 to {_MAX_NAME_CHARACTERS} characters, not {name[:40]!r}.")
    return name and clean_text(name)
