"""Checks a request for a new run before anything is recorded, and writes its first event."""

import math
import re
import secrets
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from workbench.api.forking import ForkRequest
from workbench.definitions.models import Agent
from workbench.definitions.schemas import violations
from workbench.definitions.script import Script
from workbench.engine.environment import Environment, require_prices
from workbench.errors import Conflict, WorkbenchError, suggest
from workbench.records.attachments import Attachment
from workbench.records.past import PastCall
from workbench.records.payloads import RunHeader, TriggerLink
from workbench.records.plan import Plan
from workbench.records.steps import ROOT
from workbench.values import (
    MAX_BATCH_BYTES,
    MAX_INPUT_BYTES,
    MAX_ITEMS,
    Json,
    JsonObject,
    as_text,
    clean_text,
    to_json,
    to_micros,
)

T = TypeVar("T")

_PART = re.compile(r"(?P<name>[^#\[]+)(?P<visit>#\d+)?(?P<item>\[\d+\])?")
_MAX_DOLLARS = 1e9
_MAX_NAME_CHARACTERS = 500


class RunRequest(NamedTuple):
    """A caller's request for a new run, a batch or a fork."""

    name: str
    input: object
    person: str
    attach: Sequence[str | Path | Attachment] = ()
    budget: float | None = None
    conversation: str | None = None
    key: str | None = None
    concurrency: int | None = None
    """Makes it a batch over the input's items."""
    script: Script | None = None
    stub: bool = False
    breaks: Sequence[str] = ()
    fork: ForkRequest | None = None
    trigger: TriggerLink | None = None
    past: PastCall | None = None
    """Makes it a backtest of this call."""
    hops: int = 0
    """How many `remote` calls led to it."""
    output_schema: JsonObject | None = None
    """What to ask of a plain agent that has no schema of its own."""

    def header(self, plan: Plan, environment: Environment) -> RunHeader:
        """Check the request, and return the data of its run's first event."""
        agent = plan.agents.get(self.name)
        is_batch = self.concurrency is not None
        has_conversation = agent is not None and agent.graph is None and not is_batch
        if self.conversation is not None and not has_conversation:
            raise WorkbenchError(f"Only a plain agent has conversations, and {self.name!r} is not one.")
        if self.stub and self.script is not None:
            raise WorkbenchError("A run takes its replies from a script or from stubs. Give one of the two.")
        input = self._input()
        inherited = self.fork.original.header.get("attachments") if self.fork else None
        if self.past:
            inherited = self.past.state.steps[ROOT].detail.get("attached")
        if is_batch:
            _require_items(input, self.concurrency, len(self.attach))
        elif agent and not self.past:  # An input that no longer fits fails its run, which a backtest reports.
            _require_fitting_input(agent, input, has_files=bool(self.attach or inherited))

        # In a batch, the agent's own budget is each item's.
        agents_cap = agent.budget if agent and not is_batch else None
        budget, is_given = self._budget(agents_cap, environment.catalog.settings.budget)
        require_prices(plan, self.name, capped=budget is not None)
        conversation = None
        if has_conversation:
            conversation = _name("conversation", self.conversation) or secrets.token_hex(8)
        header: RunHeader = {
            "agent": self.name,
            "input": input,
            "person": self.person,
            "conversation_id": conversation,
            "key": _name("key", self.key),
            "budget_micros": budget,
            "scripted": plan.scripted,
            "plan": plan.hash,
        }
        if agent and agent.shared_with:
            header["shared_with"] = agent.shared_with
        if self.concurrency is not None:
            header["batch"] = {"concurrency": self.concurrency}
        if inherited:
            header["attachments"] = inherited
        if is_given:
            header["budget_given"] = True
        if self.stub:
            header["stub"] = True
        if self.hops:
            header["hops"] = self.hops
        if self.breaks:
            header["breaks"] = [_breakpoint(plan, self.name, name) for name in self.breaks]
        if self.trigger:
            header["trigger"] = self.trigger
        if self.fork:
            header["forked_from"] = self.fork.link(plan)
        if self.past:
            header["backtest_of"] = self.past.link
        return header

    def require_same_kind(self, run_id: str, header: RunHeader) -> None:
        """Refuse a key that belongs to another kind of run: a rehearsal must not pass for the real work."""
        asked = _kind(self.name, self.concurrency is not None, self.stub, self.script is not None)
        earlier = _kind(header["agent"], "batch" in header, "stub" in header, header["scripted"])
        if asked != earlier:
            raise Conflict(f"The key {self.key!r} already belongs to {run_id}, a {earlier}. Use another key.")

    def _budget(self, agents_cap: float | None, workspace_cap: float | None) -> tuple[int | None, bool]:
        """Return the run's cap in micros, and whether a caller gave it."""
        if self.budget is not None and self.past:  # A backtest's budget is for all its runs, and lifts no cap.
            own_cap = workspace_cap if agents_cap is None else agents_cap
            return budget_micros(self.budget if own_cap is None else min(self.budget, own_cap)), True
        if self.budget is not None:
            return budget_micros(self.budget), True
        original = self.fork.original.header if self.fork else None
        if original and original.get("budget_given"):
            return original["budget_micros"], True
        for cap in (agents_cap, workspace_cap):
            if cap is not None:
                return budget_micros(cap), False
        return (original["budget_micros"] if original else None), False

    def _input(self) -> Json:
        try:
            input = to_json(self.input)
            sizes = [len(as_text(each).encode()) for each in ([input] if self.concurrency is None else input)]
        except ValueError as error:
            raise WorkbenchError(f"The input cannot be used: {error}.") from None
        if max(sizes, default=0) > MAX_INPUT_BYTES:
            what = "The input" if self.concurrency is None else f"Item {sizes.index(max(sizes)) + 1}"
            raise WorkbenchError(f"{what} is over the limit of 16 MB. Put it in a file for a tool to read.")
        if sum(sizes) > MAX_BATCH_BYTES:
            raise WorkbenchError("As JSON, the items are over the limit of 256 MB for one batch. Split it.")
        return input


def as_list(what: str, several: Iterable[T]) -> list[T]:
    """Return the argument `what` as a list. Text is refused: it is iterable too, but nobody means its letters."""
    if isinstance(several, str | bytes):
        raise WorkbenchError(f"{what} is a list. For one, write [{several!r:.60}].")
    return list(several)


def budget_micros(dollars: float) -> int:
    """Convert a budget that a caller gave, refusing what is not an amount."""
    if not (math.isfinite(dollars) and 0 <= dollars <= _MAX_DOLLARS):
        raise WorkbenchError(f"{dollars} is not a budget. Give an amount in dollars, such as 0.50.")
    return to_micros(dollars)


def _require_fitting_input(agent: Agent, input: Json, *, has_files: bool) -> None:
    if agent.graph is None and not has_files and not as_text(input).strip():
        error = WorkbenchError(f"{agent.name!r} needs a message.")
        raise error.advising("Give it as an argument, or on standard input.")
    if agent.input_schema is not None and (wrong := violations(agent.input_schema, input)):
        error = WorkbenchError(f"The input does not fit the input_schema of {agent.name!r}: {' '.join(wrong)}")
        if isinstance(input, str):
            error.advising("To give JSON on the command line, add --input-json.")
        raise error


def _kind(name: str, is_batch: bool, is_stubbed: bool, is_scripted: bool) -> str:
    """Describe a run, as in "scripted batch of 'triage'"."""
    kind = f"batch of {name!r}" if is_batch else f"run of {name!r}"
    if is_stubbed:
        return f"stubbed {kind}"
    if is_scripted:
        return f"scripted {kind}"
    return kind


def _breakpoint(plan: Plan, root: str, name: str) -> str:
    """Check that a breakpoint is a node's id, or the path of a visit. A mistyped one would let an action through."""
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
            current = plan.agents.get(node.target or "")
            is_node = not found["item"]
        else:
            team = [member.to for member in current.team]
            current = plan.agents[found["name"]] if found["name"] in team else None
            is_node = False
    return is_node


def _require_items(items: Json, concurrency: int | None, files: int) -> None:
    if files not in (0, len(items)):
        raise WorkbenchError(f"A batch takes one file for each item, and this has {files} for {len(items)}.")
    if len(items) > MAX_ITEMS:
        raise WorkbenchError(f"A batch has at most {MAX_ITEMS:,} items, and this has {len(items):,}. Split it.")
    if not concurrency or concurrency < 1:
        raise WorkbenchError(f"A concurrency of {concurrency} would run nothing. Give 1 or more.")


def _name(what: str, name: str | None) -> str | None:
    if name is None:
        return None
    if not 0 < len(name.strip()) <= _MAX_NAME_CHARACTERS:
        raise WorkbenchError(f"A {what} is named by 1 to {_MAX_NAME_CHARACTERS} characters, not {name[:40]!r}.")
    return clean_text(name)
