"""Lists what a workspace defines, and notices when its files change."""

import asyncio
import contextlib
import os
from collections.abc import AsyncGenerator, Callable
from dataclasses import replace
from pathlib import Path

from workbench.api.examples import examples_in
from workbench.definitions.catalog import Catalog
from workbench.definitions.problems import DefinitionError, Problem, in_order
from workbench.records.workspace import Listed, WorkspaceSnapshot
from workbench.tools.checking import problems_of

_STEP_MS = 100
_RECHECK_MS = 3000


async def quick_snapshot(catalog: Catalog) -> WorkspaceSnapshot:
    """List the workspace with only the errors that loading found. The rest would take a slow search."""

    def errors_of(name: str) -> list[Problem]:
        try:
            catalog.require(name)
        except DefinitionError as error:
            return error.problems
        return []

    snapshot = _snapshot_of(catalog, errors_of, [])
    # With no agent there is nothing to search, and a workspace of broken files must not pass for an empty one.
    return snapshot if snapshot.listed else await checked_snapshot(catalog)


async def checked_snapshot(catalog: Catalog) -> WorkspaceSnapshot:
    """List the workspace with all that `check` finds."""
    in_files = await asyncio.to_thread(catalog.problems)  # the catalog keeps what the search finds
    everywhere = problems_of(catalog.folder, catalog, None)
    on_this_machine = set(everywhere) - set(in_files)

    def problems_reached_by(name: str) -> list[Problem]:
        files = {str(catalog.files.get(reached)) for reached in catalog.reach(name)}
        return in_order([*catalog.problems(name), *(problem for problem in on_this_machine if problem.file in files)])

    return _snapshot_of(catalog, problems_reached_by, everywhere)


async def possible_changes(folder: Path, home: Path, closing: asyncio.Event) -> AsyncGenerator[None, None]:
    """Yield at once, and then whenever a file in the folder may have changed, until `closing` is set."""
    from watchfiles import awatch

    yield
    with contextlib.suppress(OSError, RuntimeError):  # the system has no watch left to give
        # The time-out catches what no event tells of, such as a change behind a symlink.
        async for _ in awatch(
            folder,
            watch_filter=lambda _change, path: not Path(path).is_relative_to(home),
            stop_event=closing,
            step=_STEP_MS,
            rust_timeout=_RECHECK_MS,
            yield_on_timeout=True,
        ):
            yield
    while not closing.is_set():
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(closing.wait(), _RECHECK_MS / 1000)
        yield


def _snapshot_of(
    catalog: Catalog, problems_reached_by: Callable[[str], list[Problem]], everywhere: list[Problem]
) -> WorkspaceSnapshot:
    def with_relative_files(problems: list[Problem]) -> list[Problem]:
        return [replace(problem, file=os.path.relpath(problem.file, catalog.folder)) for problem in problems]

    entries = [entry for entry in catalog.entries() if entry.kind != "tool" and entry.file]
    used_by_others = {name for entry in entries for name in catalog.reach(entry.name)[1:]}
    examples = {example.name: example for example in examples_in(catalog.folder)}
    listed = []
    for entry in entries:
        file = os.path.relpath(str(entry.file), catalog.folder)
        example = examples.get(Path(file).parts[0])
        leads_an_example = example is not None and example.agent == entry.name
        listed.append(
            Listed(
                name=entry.name,
                kind=entry.kind,
                description=entry.description,
                file=file,
                problems=with_relative_files(problems_reached_by(entry.name)),
                is_part=entry.name in used_by_others and not leads_an_example,
                example=example,
                reach=tuple(catalog.reach(entry.name)),
            )
        )
    starter = next((example.agent for example in examples.values()), None)
    listed.sort(key=lambda item: (item.is_part, item.name != starter))

    shown = {problem for item in listed for problem in item.problems}
    broken_files: dict[str, list[Problem]] = {}
    for problem in with_relative_files(everywhere):
        if problem not in shown and problem.severity == "error":
            broken_files.setdefault(problem.file, []).append(problem)
    for file, problems in broken_files.items():
        listed.append(Listed(name=file, kind="file", description="", file=file, problems=problems))
    fit = {item.name: catalog.agents[item.name] for item in listed if item.name in catalog.agents and not item.errors}
    return WorkspaceSnapshot({item.name: item for item in listed}, fit, catalog.tools)
