"""The workspace as its files are now."""

import asyncio
import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from workbench.definitions.models import Agent, Tool
from workbench.definitions.problems import DefinitionError, Problem, in_order

if TYPE_CHECKING:
    from workbench.api import Workbench
    from workbench.api.examples import Example
    from workbench.definitions.catalog import Catalog

_STEP_MS, _RECHECK_MS = 100, 3000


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
    example: "Example | None" = None
    reach: tuple[str, ...] = ()
    """Itself, and all that a run of it can call."""

    @property
    def errors(self) -> int:
        return sum(problem.severity == "error" for problem in self.problems)

    @property
    def warnings(self) -> int:
        return len(self.problems) - self.errors


@dataclass(frozen=True, eq=False)
class WorkspaceSnapshot:
    listed: dict[str, Listed] = field(default_factory=dict)
    agents: dict[str, Agent] = field(default_factory=dict)
    """Those that are fit to run."""
    tools: dict[str, Tool] = field(default_factory=dict)
    source: object = None
    """The catalog that it was made from, once that has been checked in full."""

    def has_node(self, graph: str, node: str) -> bool:
        agent = self.agents.get(graph)
        return bool(agent and agent.graph and any(each.id == node for each in agent.graph.nodes))


async def read_snapshot(bench: "Workbench") -> WorkspaceSnapshot:
    """With only the errors that loading found. The rest take a search, which the first frame does not wait for."""
    catalog = await bench.inspector.catalog()
    snapshot = _snapshot_of(catalog, partial(_errors_of, catalog), [])
    # With no agent there is nothing to search, and a workspace of broken files must not pass for an empty one.
    return snapshot if snapshot.listed else await _checked_snapshot(bench, catalog)


async def watch_snapshot(
    known: WorkspaceSnapshot, deliver: Callable[[WorkspaceSnapshot], object], closing: asyncio.Event, bench: "Workbench"
) -> None:
    """Deliver the workspace with all that `check` finds: at once, and after each change."""
    from watchfiles import awatch

    inspector = bench.inspector
    catalog = await _deliver_change(bench, known.source, deliver)

    def matters(_change: object, path: str) -> bool:
        return not Path(path).is_relative_to(inspector.home)

    with contextlib.suppress(OSError, RuntimeError):  # the system has no watch left to give
        # The time-out catches what no event tells of, such as a change behind a symlink.
        async for _ in awatch(
            inspector.folder,
            watch_filter=matters,
            stop_event=closing,
            step=_STEP_MS,
            rust_timeout=_RECHECK_MS,
            yield_on_timeout=True,
        ):
            catalog = await _deliver_change(bench, catalog, deliver)
    while not closing.is_set():
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(closing.wait(), _RECHECK_MS / 1000)
        catalog = await _deliver_change(bench, catalog, deliver)


async def _deliver_change(
    bench: "Workbench", known: object, deliver: Callable[[WorkspaceSnapshot], object]
) -> "Catalog":
    catalog = await bench.inspector.catalog()
    if catalog is not known:
        deliver(await _checked_snapshot(bench, catalog))
    return catalog


async def _checked_snapshot(bench: "Workbench", catalog: "Catalog") -> WorkspaceSnapshot:
    in_files = await asyncio.to_thread(catalog.problems)  # the catalog keeps what the search finds
    found = await bench.check()
    beyond = set(found) - set(in_files)

    def problems_of(name: str) -> list[Problem]:
        files = {str(catalog.files.get(reached)) for reached in catalog.reach(name)}
        return in_order([*catalog.problems(name), *(problem for problem in beyond if problem.file in files)])

    return replace(_snapshot_of(catalog, problems_of, found), source=catalog)


def _errors_of(catalog: "Catalog", name: str) -> list[Problem]:
    try:
        catalog.require(name)
    except DefinitionError as error:
        return error.problems
    return []


def _snapshot_of(
    catalog: "Catalog", problems_of: Callable[[str], list[Problem]], everywhere: list[Problem]
) -> WorkspaceSnapshot:
    from workbench.api.examples import examples_in

    def near(problems: list[Problem]) -> list[Problem]:
        return [replace(problem, file=os.path.relpath(problem.file, catalog.folder)) for problem in problems]

    entries = [entry for entry in catalog.entries() if entry.kind != "tool" and entry.file]
    parts = {name for entry in entries for name in catalog.reach(entry.name)[1:]}
    examples = {example.name: example for example in examples_in(catalog.folder)}
    listed = []
    for entry in entries:
        file = os.path.relpath(str(entry.file), catalog.folder)
        example = examples.get(Path(file).parts[0])
        is_part = entry.name in parts and not (example and example.agent == entry.name)
        problems = near(problems_of(entry.name))
        reach = tuple(catalog.reach(entry.name))
        listed.append(Listed(entry.name, entry.kind, entry.description, file, problems, is_part, example, reach))
    starter = next((example.agent for example in examples.values()), None)
    listed.sort(key=lambda item: (item.is_part, item.name != starter))

    shown = {problem for item in listed for problem in item.problems}
    loose: dict[str, list[Problem]] = {}
    for problem in near(everywhere):
        if problem not in shown and problem.severity == "error":
            loose.setdefault(problem.file, []).append(problem)
    listed += [Listed(file, "file", "", file, problems) for file, problems in loose.items()]
    fit = {item.name: catalog.agents[item.name] for item in listed if item.name in catalog.agents and not item.errors}
    return WorkspaceSnapshot({item.name: item for item in listed}, fit, catalog.tools)
