"""`conversations` and `memory`: what is kept from one run to the next."""

import textwrap
from typing import TYPE_CHECKING

import click

from workbench.cli import output
from workbench.cli.commands.history import local_time
from workbench.cli.options import Shared, command, json_option, limit_option
from workbench.cli.session import with_bench
from workbench.display.formatting import COLOURS, count, money
from workbench.values import JsonObject, as_text

if TYPE_CHECKING:
    from workbench.api.workbench import Workbench


@command("conversations")
@click.argument("id", required=False)
@limit_option
@json_option
def conversations(shared: Shared, id: str | None, limit: int, as_json: bool) -> int:
    """List your conversations, or print the whole trail of one."""

    async def list_them(bench: "Workbench") -> None:
        found = await bench.conversations(limit=limit)
        if as_json:
            output.data(found)
        elif found:
            rows = [[c["id"], c["agent"], str(c["messages"]), local_time(c["updated_at"])] for c in found]
            output.table(["conversation", "agent", "messages", "last"], rows)
        else:
            output.say(f"{bench.person} has no conversations. Start one: workbench run NAME MESSAGE --conversation ID")

    async def print_one(bench: "Workbench") -> None:
        assert id is not None
        trail = await bench.conversation(id)
        if as_json:
            output.data(trail)
        for turn in () if as_json else trail["turns"]:
            _print_turn(trail["person"], turn)

    return with_bench(shared, list_them if id is None else print_one)


@command("memory")
@click.argument("query", required=False)
@click.option("--scope", metavar="SCOPE", help="Only the notes of this scope.")
@click.option("--forget", type=int, multiple=True, metavar="ID", help="Delete this note. May be repeated.")
@click.option("--forget-scope", metavar="SCOPE", help="Delete every note of this scope.")
@limit_option
@json_option
def memory(
    shared: Shared,
    query: str | None,
    scope: str | None,
    forget: tuple[int, ...],
    forget_scope: str | None,
    limit: int,
    as_json: bool,
) -> int:
    """List, search and forget the notes that agents keep."""

    async def list_them(bench: "Workbench") -> None:
        notes = await bench.notes(query, scope=scope, limit=limit)
        if as_json:
            output.data(notes)
        elif notes:
            rows = [[str(note["id"]), local_time(note["at"]), note["scope"], note["text"]] for note in notes]
            output.table(["id", "written", "scope", "note"], rows)
        else:
            output.say("No note matches." if query or scope else "No notes yet. Agents with `memory` write them.")

    async def forget_them(bench: "Workbench") -> None:
        whole = [] if forget_scope is None else await bench.notes(scope=forget_scope, limit=-1)
        forgotten = await bench.forget(*forget, *(note["id"] for note in whole))
        if as_json:
            output.data({"forgotten": forgotten})
        output.say(f"Forgot {count(forgotten, 'note')}.")

    forgetting = bool(forget) or forget_scope is not None
    if forgetting and (query or scope):
        raise click.UsageError("List notes first, then name those to forget by id, without QUERY or --scope.")
    return with_bench(shared, forget_them if forgetting else list_them)


def _print_turn(person: str, turn: JsonObject) -> None:
    output.line((f"── {local_time(turn['at'])} · run {turn['run_id'][:8]} · {money(turn['cost_micros'])}", "dim"))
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
    if turn["status"] != "done":
        _print_block(turn["status"], turn["error"]["message"] if turn["error"] else "", COLOURS[turn["status"]])


def _print_block(label: str, text: str, colour: str) -> None:
    output.line((f"{label}: ", colour or "bold"), (textwrap.indent(text, "  ").lstrip(), colour))
