"""The commands under "Definitions": `list`, `graph`, `check` and `schema`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from workbench.cli import completion, output
from workbench.cli.options import command, json_option
from workbench.cli.session import Invocation, with_client
from workbench.display.formatting import count
from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.api.client import Client, LocalClient
    from workbench.definitions.catalog import Entry
    from workbench.definitions.problems import Problem
    from workbench.records.workspace import Listed

_LISTING_ORDER = ("graph", "team", "agent", "tool")


@command("list")
@click.option("--all", "every", is_flag=True, help="The built-in tools too.")
@json_option
def list_(invocation: Invocation, every: bool, as_json: bool) -> int:
    """List the workspace's agents and tools."""

    async def work(client: "LocalClient") -> None:
        catalog = await client.catalog()
        entries = [entry for entry in catalog.entries() if entry.file or every]
        entries.sort(key=lambda entry: _LISTING_ORDER.index(entry.kind))
        if as_json:
            output.data([entry._asdict() | {"file": str(entry.file) if entry.file else None} for entry in entries])
        elif entries:
            output.table(["name", "kind", "description"], [_entry_row(entry) for entry in entries])
        else:
            output.say(f"Nothing is defined in {catalog.folder}. `workbench init` writes a starter.")

    async def list_served(client: "Client") -> None:
        agents = [item for item in (await client.workspace()).listed.values() if item.kind != "file"]
        if as_json:
            keys = ("name", "kind", "description", "file", "errors")
            output.data([{key: getattr(item, key) for key in keys} for item in agents])
        elif agents:
            output.table(["name", "kind", "description"], [_entry_row(item) for item in agents])
        else:
            output.say("The server has no agents.")

    return with_client(invocation, list_served if invocation.server else work)


@command("graph")
@click.argument("name", shell_complete=completion.agents)
@click.option("--format", type=click.Choice(["text", "mermaid"]), default="text", help="Default: text.")
def graph(invocation: Invocation, name: str, format: str) -> int:
    """Draw a graph, or an agent with its tools and delegates."""
    from workbench.display.drawing import diagram_of, to_mermaid, to_text

    async def work(client: "LocalClient") -> None:
        if invocation.server:
            agents = (await client.current_plan(name)).agents
        else:
            catalog = await client.catalog()
            catalog.require(name)
            agents = catalog.agents
        if name not in agents:
            raise WorkbenchError(f"{name!r} is a tool, so there is nothing to draw. `workbench list` shows the agents.")
        diagram = diagram_of(agents[name])
        output.text(to_mermaid(diagram) if format == "mermaid" else to_text(diagram))

    return with_client(invocation, work)


@command("check")
@click.argument("name", required=False, shell_complete=completion.agents)
@json_option
def check(invocation: Invocation, name: str | None, as_json: bool) -> int:
    """Report every problem in the definitions. NAME narrows it to what that agent reaches."""

    async def work(client: "Client") -> int:
        problems = await client.check(name)
        errors = sum(problem.severity == "error" for problem in problems)
        if as_json:
            output.data([problem.to_dict() for problem in problems])
        elif problems:
            for problem in problems:
                _print_problem(problem)
            output.say(f"{count(errors, 'error')}, {count(len(problems) - errors, 'warning')}.")
        else:
            output.say("All good.")
        return 2 if errors else 0

    return with_client(invocation, work)


@command("schema")
@json_option
def schema(invocation: Invocation, as_json: bool) -> None:
    """Print the JSON Schema of definitions, for editors."""
    from workbench.editing import definition_schema

    output.data(definition_schema())


def _entry_row(entry: "Entry | Listed") -> output.Row:
    if entry.errors:
        return [entry.name, entry.kind, (f"{count(entry.errors, 'error')}; see `workbench check`", "red")]
    return [entry.name, entry.kind, entry.description]


def _print_problem(problem: "Problem") -> None:
    place = output.short_path(Path(problem.file))
    if problem.line:
        place += f":{problem.line}"
    colour = "red" if problem.severity == "error" else "yellow"
    field = f"{problem.field}: " if problem.field else ""
    output.line((f"{place}: ", "bold"), (problem.severity, colour), f": {field}{problem.message}")
