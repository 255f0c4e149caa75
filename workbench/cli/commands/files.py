"""The command `files`, which lists or fetches a run's attachments and what it wrote."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from workbench.cli import completion, output
from workbench.cli.options import command, json_option
from workbench.cli.session import Invocation, with_client
from workbench.display.formatting import count, file_size
from workbench.display.text import one_line

if TYPE_CHECKING:
    from workbench.api.client import Client
    from workbench.records.run_files import RunFile

_LONGEST_PATH = 300


@command("files")
@click.argument("run", shell_complete=completion.runs)
@click.option("--to", metavar="DIR", shell_complete=completion.files, help="Copy them all into this folder.")
@json_option
def files(invocation: Invocation, run: str, to: str | None, as_json: bool) -> int:
    """List or fetch the files that a run wrote, and its attachments."""
    from workbench.api.fetching import fetch
    from workbench.definitions.workspace import resolve_path

    async def work(client: "Client") -> None:
        found = await client.files(run)
        if to is not None:
            await fetch(client, run, found, resolve_path(Path(), to))
        if as_json:
            output.data(found)
        elif not found:
            output.say("The run wrote no files, and has no attachments.")
        else:
            output.table(["from", "size", "type", "file"], [_row(file) for file in found])
            if to is not None:
                output.say(f"Saved {count(len(found), 'file')} in {to}.")

    return with_client(invocation, work)


def _row(file: "RunFile") -> list[str]:
    return [file["origin"], file_size(file["bytes"]), file["mime_type"], one_line(file["path"], _LONGEST_PATH)]
