"""The commands under "Kept between runs": `conversations` and `memory`."""

import textwrap
from functools import partial
from typing import TYPE_CHECKING

import click

from workbench.cli import output
from workbench.cli.options import command, json_option, limit_option
from workbench.cli.session import Invocation, with_client
from workbench.display.formatting import COLOURS, SHORT, count, local_time, money
from workbench.records.enums import Status
from workbench.values import as_text

if TYPE_CHECKING:
    from workbench.api.client import Client
    from workbench.records.listings import TurnView


_NO_LIMIT = -1


@command("conversations")
@click.argument("id", required=False)
@limit_option
@json_option
def conversations(invocation: Invocation, id: str | None, limit: int, as_json: bool) -> int:
    """List your conversations, or print the whole trail of one."""

    async def list_them(client: "Client") -> None:
        found = await client.conversations(limit=limit)
        if as_json:
            output.data(found)
        elif found:
            rows = [
                [each["id"], each["agent"], str(each["messages"]), local_time(each["updated_at"])] for each in found
            ]
            output.table(["conversation", "agent", "messages", "last"], rows)
        else:
            output.say(f"{client.person} has no conversations. Start one: workbench run NAME MESSAGE --conversation ID")

    async def print_one(client: "Client", id: str) -> None:
        trail = await client.conversation(id)
        if as_json:
            output.data(trail)
        else:
            for turn in trail["turns"]:
                _print_turn(trail["person"], turn)

    if id is None:
        return with_client(invocation, list_them)
    return with_client(invocation, partial(print_one, id=id))


@command("memory")
@click.argument("query", required=False)
@click.option("--scope", metavar="SCOPE", help="Only the notes of this scope.")
@click.option("--forget", type=int, multiple=True, metavar="ID", help="Delete this note. May be repeated.")
@click.option("--forget-scope", metavar="SCOPE", help="Delete every note of this scope.")
@limit_option
@json_option
def memory(
    invocation: Invocation,
    query: str | None,
    scope: str | None,
    forget: tuple[int, ...],
    forget_scope: str | None,
    limit: int,
    as_json: bool,
) -> int:
    """List, search and forget the notes that agents keep."""

    async def list_them(client: "Client") -> None:
        notes = await client.notes(query, scope=scope, limit=limit)
        if as_json:
            output.data(notes)
        elif notes:
            rows = [[str(note["id"]), local_time(note["at"]), note["scope"], note["text"]] for note in notes]
            output.table(["id", "written", "scope", "note"], rows)
        else:
            output.say("No note matches." if query or scope else "No notes yet. Agents with `memory` write them.")

    async def forget_them(client: "Client") -> None:
        ids = list(forget)
        if forget_scope is not None:
            ids += [note["id"] for note in await client.notes(scope=forget_scope, limit=_NO_LIMIT)]
        forgotten = await client.forget(*ids)
        if as_json:
            output.data({"forgotten": forgotten})
        output.say(f"Forgot {count(forgotten, 'note')}.")

    forgetting = bool(forget) or forget_scope is not None
    if forgetting and (query or scope):
        raise click.UsageError("List notes first, then name those to forget by id, without QUERY or --scope.")
    return with_client(invocation, forget_them if forgetting else list_them)


def _print_turn(person: str, turn: "TurnView") -> None:
    output.line((f"── {local_time(turn['at'])} · run {turn['run_id'][:SHORT]} · {money(turn['cost_micros'])}", "dim"))
    for message in turn["messages"]:
        for block in message["content"]:
            if block["type"] == "text":
                _print_block(person if message["role"] == "user" else turn["agent"], block["text"], "")
            elif block["type"] == "thinking":
                _print_block("reasoning", block["thinking"], "dim")
            elif block["type"] == "tool_use":
                _print_block("call", f"{block['name']} {as_text(block['input'])}", "cyan")
            elif block["type"] == "tool_result":
                _print_block("error" if block.get("is_error") else "result", block["content"], "dim")
    status = Status(turn["status"])
    if status != Status.DONE:
        _print_block(status, turn["error"]["message"] if turn["error"] else "", COLOURS[status])


def _print_block(label: str, text: str, colour: str) -> None:
    output.line((f"{label}: ", colour or "bold"), (textwrap.indent(text, "  ").lstrip(), colour))
