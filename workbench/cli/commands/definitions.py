"""`init`, `list`, `graph`, `check`, `schema` and `allow`."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from workbench.cli import completion, output
from workbench.cli.options import Shared, command, json_option
from workbench.cli.session import with_bench
from workbench.display.formatting import count
from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.api.workbench import Workbench


@command("init")
@click.argument("folder", metavar="[DIR]", required=False, shell_complete=completion.folders)
@click.option("--examples", is_flag=True, help="Write all the bundled examples, not only the starter.")
def init(shared: Shared, folder: str | None, examples: bool) -> None:
    """Write a starter workspace in DIR (agents/ if left out)."""
    from workbench.api.examples import bundled_examples, examples_in, write_examples
    from workbench.definitions.workspace import resolve_path

    workspace = resolve_path(Path(), folder or shared.dir or os.environ.get("WORKBENCH_DIR") or "agents")
    names = [example.name for example in bundled_examples()][: None if examples else 1]
    # Asking for all the examples after the starter adds the rest.
    names = [name for name in names if not (workspace / name).exists()] or names
    write_examples(workspace, names)
    first = next(example for example in examples_in(workspace) if example.name in names and example.inputs)
    where = "" if workspace == Path.cwd().resolve() / "agents" else f" --dir {_typed(workspace)}"
    output.say(f"Wrote {', '.join(names)} in {_typed(workspace)}. Next:")
    output.say(f"  workbench{where}    opens the TUI")
    if isinstance(first.inputs[0], str):
        run = f"workbench{where} run {first.agent} {shlex.quote(first.inputs[0])}"
        output.say(f"  {run}    needs ANTHROPIC_API_KEY, or a local server in workbench.toml")
        output.say(f"  {run} --script {_typed(first.script)}    needs no model")


@command("list")
@click.option("--all", "every", is_flag=True, help="The built-in tools too.")
@json_option
def list_(shared: Shared, every: bool, as_json: bool) -> int:
    """List the workspace's agents and tools."""

    async def work(bench: "Workbench") -> None:
        catalog = await bench.inspector.catalog()
        order = ("graph", "team", "agent", "tool")
        entries = sorted((e for e in catalog.entries() if e.file or every), key=lambda entry: order.index(entry.kind))
        if as_json:
            output.data([entry._asdict() | {"file": entry.file and str(entry.file)} for entry in entries])
        elif entries:
            rows: list[list[str | tuple[str, str]]] = [
                [
                    e.name,
                    e.kind,
                    (f"{count(e.errors, 'error')}; see `workbench check`", "red") if e.errors else e.description,
                ]
                for e in entries
            ]
            output.table(["name", "kind", "description"], rows)
        else:
            output.say(f"Nothing is defined in {catalog.folder}. `workbench init` writes a starter.")

    return with_bench(shared, work)


@command("graph")
@click.argument("name", shell_complete=completion.agents)
@click.option("--format", type=click.Choice(["text", "mermaid"]), default="text", help="Default: text.")
def graph(shared: Shared, name: str, format: str) -> int:
    """Draw a graph, or an agent with its tools and delegates."""
    from workbench.display.drawing import diagram_of, to_mermaid, to_text

    async def work(bench: "Workbench") -> None:
        catalog = await bench.inspector.catalog()
        catalog.require(name)
        if name not in catalog.agents:
            raise WorkbenchError(f"{name!r} is a tool, so there is nothing to draw. `workbench list` shows the agents.")
        output.text((to_mermaid if format == "mermaid" else to_text)(diagram_of(catalog.agents[name])))

    return with_bench(shared, work)


@command("check")
@click.argument("name", required=False, shell_complete=completion.agents)
@json_option
def check(shared: Shared, name: str | None, as_json: bool) -> int:
    """Report every problem in the definitions. NAME narrows it to what that agent reaches."""

    async def work(bench: "Workbench") -> int:
        problems = await bench.check(name)
        errors = sum(problem.severity == "error" for problem in problems)
        if as_json:
            output.data([problem.to_dict() for problem in problems])
            return 2 if errors else 0
        for problem in problems:
            place = _near(Path(problem.file)) + (f":{problem.line}" if problem.line else "")
            severity = (problem.severity, "red" if problem.severity == "error" else "yellow")
            field = f"{problem.field}: " if problem.field else ""
            output.line((f"{place}: ", "bold"), severity, f": {field}{problem.message}")
        output.say(
            f"{count(errors, 'error')}, {count(len(problems) - errors, 'warning')}." if problems else "All good."
        )
        return 2 if errors else 0

    return with_bench(shared, work)


@command("schema")
@json_option
def schema(shared: Shared, as_json: bool) -> None:
    """Print the JSON Schema of definitions, for editors."""
    from workbench.editing import definition_schema

    output.data(definition_schema())


@command("allow")
@click.argument("folder", metavar="DIR", shell_complete=completion.folders)
def allow(shared: Shared, folder: str) -> None:
    """Let tools touch a folder outside the workspace."""
    from workbench.definitions.workspace import allow_folder, find_workspace

    workspace = find_workspace(shared.dir)
    if allow_folder(workspace, Path(folder)):
        output.say(f"Allowed {folder}, in {_near(workspace / 'workbench.toml')}.")
    else:
        output.say(f"{folder} is already allowed.")


def _near(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _typed(path: Path) -> str:
    return shlex.quote(_near(path))
