"""The commands under "HTTP": `serve` and `token`."""

import contextlib
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

import click

from workbench.cli import output
from workbench.cli.options import (
    command,
    json_option,
)
from workbench.cli.session import Invocation, with_client
from workbench.display.formatting import local_time
from workbench.errors import WorkbenchError, needs_extra

if TYPE_CHECKING:
    from workbench.api.client import LocalClient


@command("serve")
@click.option("--host", metavar="HOST", default="127.0.0.1", help="The address to listen on. Default: 127.0.0.1.")
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", default=2137, help="0 takes any free port. Default: 2137."
)
@click.option(
    "--max-runs", type=click.IntRange(1), metavar="N", default=64, help="How many runs work at once. Default: 64."
)
@click.option(
    "--max-queued",
    type=click.IntRange(0, 2**31),
    metavar="N",
    default=10_000,
    help="How many more may wait, before a request gets 429. Default: 10000.",
)
def serve(invocation: Invocation, host: str, port: int, max_runs: int, max_queued: int) -> int:
    """Serve the workspace over HTTP, and carry waiting runs on."""
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise WorkbenchError(needs_extra("Serving", "serve"))
    import asyncio

    from workbench import server
    from workbench.cli.log_writer import writing_log

    signals = invocation.signals

    async def work(client: "LocalClient") -> int:
        serve = partial(server.serve, max_runs=max_runs, max_queued=max_queued)
        with writing_log(output.stream().fileno()) as log:
            serving = asyncio.create_task(serve(client, host, port, lambda: signals.received, output.say, log=log))
            while not serving.done():
                # A signal may cancel this task, but the server sees it too, and stops in good order.
                with contextlib.suppress(asyncio.CancelledError):
                    await asyncio.wait([serving])
        serving.result()
        return signals.exit_code

    return with_client(invocation, work)


@command("token")
@click.argument("name", required=False)
@click.option("--list", "listing", is_flag=True, help="List the tokens' ids, for everyone or for NAME.")
@click.option("--revoke", metavar="ID", help="End a token, given by its id or in full.")
@json_option
def token(invocation: Invocation, name: str | None, listing: bool, revoke: str | None, as_json: bool) -> int:
    """Print a new HTTP bearer token for a person, or list or revoke tokens."""
    revoking = revoke is not None
    issuing_or_listing = listing or name is not None
    if revoking == issuing_or_listing:
        raise WorkbenchError("Give one of these: a person's NAME, --list, or --revoke ID.")

    if revoke is not None:
        return with_client(invocation, lambda client: _revoke_token(client, revoke, as_json))
    if listing:
        return with_client(invocation, lambda client: _list_tokens(client, name, as_json))
    return with_client(replace(invocation, person=name), lambda client: _issue_token(client, as_json))


async def _issue_token(client: "LocalClient", as_json: bool) -> None:
    catalog = await client.catalog()
    catalog.require_settings()
    secret, made = await client.issue_token()
    if as_json:
        output.data(made.to_dict() | {"token": secret})
    else:
        output.text(secret)
        output.say(f"Token {made.to_dict()['id']} is for {made.person}. It cannot be shown again.")


async def _list_tokens(client: "LocalClient", person: str | None, as_json: bool) -> None:
    found = [each.to_dict() for each in await client.tokens() if person is None or each.person == person]
    if as_json:
        output.data(found)
    elif found:
        rows = [[each["id"], local_time(each["created_at"]), each["person"]] for each in found]
        output.table(["id", "made", "person"], rows)
    else:
        output.say("No tokens. Make one: workbench token NAME")


async def _revoke_token(client: "LocalClient", id: str, as_json: bool) -> None:
    revoked = await client.revoke_token(id)
    if as_json:
        output.data(revoked.to_dict())
    else:
        output.say(f"Revoked token {revoked.to_dict()['id']} of {revoked.person}.")
