"""What the shell offers after Tab. It never runs the workspace's code, makes a store or shows an error."""

import contextlib
import re
import threading
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import click
from click.shell_completion import CompletionItem

if TYPE_CHECKING:
    from workbench.api.client import Client

_Offers: TypeAlias = dict[str, str]
"""Each word, with the note that zsh and fish show beside it."""
_Completer: TypeAlias = Callable[[click.Context, click.Parameter, str], "list[CompletionItem[str]]"]

_PATIENCE_SECONDS = 5
_RUNS_LISTED = 50
_RUNS_SEARCHED = 1000  # the search finds words of the input as well as ids
_NOTE_WIDTH = 60
# Bash puts a completion on the command line unquoted.
_PLAIN_WORD = re.compile(r"\w[\w.-]*")


def _completer(find: Callable[[Path, str], _Offers]) -> _Completer:
    """Make a click callback of a function that is given the workspace and the start of the word."""

    def complete(context: click.Context, _parameter: click.Parameter, start: str) -> "list[CompletionItem[str]]":
        from workbench.definitions.workspace import find_workspace
        from workbench.display.text import one_line

        offers: _Offers = {}

        def look() -> None:
            with contextlib.suppress(Exception):
                offers.update(find(find_workspace(getattr(context.obj, "dir", None)), start))

        # A store that is locked must not hang the shell.
        thread = threading.Thread(target=look, daemon=True)
        thread.start()
        thread.join(_PATIENCE_SECONDS)
        return [
            CompletionItem(word, help=one_line(note, _NOTE_WIDTH))
            for word, note in list(offers.items())
            if word.startswith(start) and _PLAIN_WORD.fullmatch(word)
        ]

    return complete


def _from_store(workspace: Path, read: "Callable[[Client], Awaitable[_Offers]]") -> _Offers:
    import asyncio

    from workbench.api.connect import open_local
    from workbench.definitions.workspace import cluster_of, state_folder

    async def look() -> _Offers:
        async with open_local(workspace) as client:
            return await read(client)

    if not ((state_folder(workspace) / "runs.db").exists() or cluster_of(workspace)):
        return {}  # The client would make a store.
    return asyncio.run(look())


@_completer
def agents(workspace: Path, _start: str) -> _Offers:
    """Offer the names of agents."""
    from workbench.definitions.parsing.loading import read_sources
    from workbench.definitions.signature import ToolFile

    # The client's catalog would import the workspace's Python tools, so the files are read here without those.
    sources = read_sources(workspace, lambda _path: ToolFile(())).agents
    offers = [(source.name, source.content.description if source.document.intact else "") for source in sources]
    return dict(sorted(offers))


@_completer
def runs(workspace: Path, start: str) -> _Offers:
    """Offer the ids of runs, newest first."""
    from workbench.records.listings import RunQuery

    async def read(client: "Client") -> _Offers:
        found = await client.summaries(RunQuery(words=start, limit=_RUNS_SEARCHED if start else _RUNS_LISTED))
        return {run.run_id: f"{run.agent}, {run.status}: {run.preview}" for run in found}

    return _from_store(workspace, read)


@_completer
def tokens(workspace: Path, _start: str) -> _Offers:
    """Offer the tokens of open questions."""

    async def read(client: "Client") -> _Offers:
        return {question.token: question.question for question in await client.pending()}

    return _from_store(workspace, read)


def files(_context: click.Context, _parameter: click.Parameter, start: str) -> "list[CompletionItem[str]]":
    """Let the shell complete a file's path."""
    return [CompletionItem(start, type="file")]


def folders(_context: click.Context, _parameter: click.Parameter, start: str) -> "list[CompletionItem[str]]":
    """Let the shell complete a folder's path."""
    return [CompletionItem(start, type="dir")]
