"""`serve` and `token`."""

import contextlib
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING

import click

from workbench.cli import output, session
from workbench.cli.commands.history import local_time
from workbench.cli.options import Shared, command, json_option
from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.api.workbench import Workbench


@command("serve")
@click.option("--host", metavar="HOST", default="127.0.0.1", help="The address to listen on. Default: 127.0.0.1.")
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", default=2137, help="0 takes any free port. Default: 2137."
)
def serve(shared: Shared, host: str, port: int) -> int:
    """Serve the workspace over HTTP, and carry waiting runs on."""
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise WorkbenchError("Serving needs the extra `serve`. In your clone of workbench: pip install '.[serve]'")
    import asyncio

    from workbench import server

    async def work(bench: "Workbench") -> int:
        serving = asyncio.create_task(server.serve(bench, host, port, lambda: bool(session.received), output.say))
        while not serving.done():
            # A signal may cancel this task, but the server sees it too, and stops in good order.
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.wait([serving])
        serving.result()
        return session.signal_code()

    return session.with_bench(shared, work)


@command("token")
@click.argument("name", required=False)
@click.option("--list", "listing", is_flag=True, help="List the tokens' ids, for everyone or for NAME.")
@click.option("--revoke", metavar="ID", help="End a token, given by its id or in full.")
@json_option
def token(shared: Shared, name: str | None, listing: bool, revoke: str | None, as_json: bool) -> int:
    """Print a new HTTP bearer token for a person, or list or revoke tokens."""
    if (revoke is not None) == (listing or name is not None):
        raise WorkbenchError("Give one of these: a person's NAME, --list, or --revoke ID.")

    async def issue(bench: "Workbench") -> None:
        catalog = await bench.inspector.catalog()
        catalog.require_settings()
        secret, made = await (await bench.inspector.tokens()).issue(bench.person, listed=bool(catalog.settings.people))
        if as_json:
            output.data(made.to_dict() | {"token": secret})
        else:
            output.text(secret)
            output.say(f"Token {made.to_dict()['id']} is for {made.person}. It cannot be shown again.")

    async def list_them(bench: "Workbench") -> None:
        found = [each.to_dict() for each in await (await bench.inspector.tokens()).all() if name in (None, each.person)]
        if as_json:
            output.data(found)
        elif found:
            output.table(["id", "made", "person"], [[t["id"], local_time(t["created_at"]), t["person"]] for t in found])
        else:
            output.say("No tokens. Make one: workbench token NAME")

    async def end(bench: "Workbench") -> None:
        assert revoke is not None
        for ended in [await bench.revoke_token(revoke)]:
            if as_json:
                output.data(ended.to_dict())
            else:
                output.say(f"Revoked token {ended.to_dict()['id']} of {ended.person}.")

    if listing or revoke is not None:
        return session.with_bench(shared, list_them if listing else end)
    return session.with_bench(replace(shared, person=name), issue)
